"""The released import path of the statement detector, which lives in `cogc.language`."""

from cogc.language.grammar import StatementKind
from cogc.language.relations import Relation, relation, topic, withdraws
from cogc.language.statements import Statement, is_rule, lasting_statements, rule_spans

__all__ = [
    "Relation",
    "Statement",
    "StatementKind",
    "is_rule",
    "lasting_statements",
    "relation",
    "rule_spans",
    "topic",
    "withdraws",
]
