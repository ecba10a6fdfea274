"""Policies of a user's own. One changes the score of each fact; the budget, protection and gate still hold."""

import math
from collections.abc import Callable, Sequence

from cogc.compiler.package_data import Fact
from cogc.compiler.request import DEFAULT_POLICY
from cogc.compiler.sections import DocumentSection
from cogc.errors import InputError

Policy = Callable[[str, Sequence[Fact]], Sequence[float]]
_POLICIES: dict[str, Policy] = {}


def register_policy(name: str, policy: Policy) -> None:
    """Add a way of scoring facts, for `compile(policy=name)`. The budget, protection and gate still hold.

    Args:
        name: The name that selects it.
        policy: A function of the task and the facts. It returns a score for each fact, and 0 leaves that one out.

    Raises:
        InputError: The name is that of the built-in policy.

    Example:
        >>> cogc.register_policy("numbers", lambda task, facts: [any(map(str.isdigit, f.text)) for f in facts])
        >>> [fact.text for fact in cogc.compile(["It rained.", "The port is 8443."], policy="numbers").facts]
        ['The port is 8443.']
    """
    if name == DEFAULT_POLICY:
        raise InputError(f"{name!r} is the built-in policy; choose another name")
    _POLICIES[name] = policy


def check_policy(name: str) -> None:
    if name != DEFAULT_POLICY and name not in _POLICIES:
        known = ", ".join([DEFAULT_POLICY, *_POLICIES])
        raise InputError(f"unknown policy {name!r}; use one of {known}, or add it with cogc.register_policy")


def apply_policy(name: str, task: str, sections: Sequence[DocumentSection]) -> None:
    """Give every unit of the sections the policy's score."""
    facts = [each.fact(index) for each in sections for index in range(len(each.scores))]
    scores = [float(score) for score in _POLICIES[name](task, facts)]
    if len(scores) != len(facts) or not all(map(math.isfinite, scores)):
        raise InputError(f"policy {name!r} must return one finite number for each of the {len(facts)} facts")
    revised = iter(scores)
    for each in sections:
        each.scores = [next(revised) for _ in each.scores]
