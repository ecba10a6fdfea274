"""Whether a task on a repository asks for files other than its source code."""

import re

_NOUNS = {
    "test": r"tests?|specs?|test (?:suite|case)s?",
    "docs": r"docs?|documentation|readme|changelog|manual|guide|tutorial",
    "config": r"ci|workflows?|config(?:uration)? files?|dockerfile|makefile|dependenc(?:y|ies)",
    "example": r"examples?|benchmarks?",
    "vendored": r"vendored \w++",
    "generated": r"generated (?:code|files?)|lock ?files?",
}
# "Add a test for retries" asks for tests, and "crash when collecting tests" does not.
_VERBS = r"add|write|update|fix|improve|extend|rewrite|remove|bump|upgrade|which|flaky|failing|according to"
_ASKS = {
    role: re.compile(
        rf"(?i)\b(?:{_VERBS}) (?:(?!(?:in|on|when|for|with|of)\b)[\w'-]++ ){{0,3}}(?:{nouns})\b|^(?:{nouns})[:(]"
    )
    for role, nouns in _NOUNS.items()
}
# A question, or a request to describe something, is as well answered by a manual as by code.
_EXPLAINS = re.compile(r"(?i)^(?:how|what|document|explain|describe|summari[sz]e)\b")


def roles_asked_for(title: str) -> frozenset[str]:
    """The roles, as `readers.code.roles` names them, of the files that a task's first line asks for."""
    asked = {role for role, pattern in _ASKS.items() if pattern.search(title)}
    return frozenset(asked | {"docs"} if _EXPLAINS.match(title) else asked)
