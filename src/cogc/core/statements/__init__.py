"""The one detector of lasting statements: rules, preferences, decisions and facts, and how two of them relate."""

from cogc.core.statements.detect import Statement, is_rule, lasting_statements, rule_spans
from cogc.core.statements.reading import StatementKind
from cogc.core.statements.relate import Relation, relation, topic, withdraws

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
