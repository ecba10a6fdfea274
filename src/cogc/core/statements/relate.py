"""How a later statement bears on an earlier one: it repeats, replaces or contradicts it, or leaves it alone.

Taking a live rule away is the worse mistake, so whatever is unclear comes out as "conflict" or "unrelated".
"""

from typing import Literal

from cogc.core.statements.claims import SETTINGS, Claim, Terms, claim, forgotten
from cogc.core.statements.detect import read
from cogc.core.statements.reading import LONGEST
from cogc.core.statements.scope import FILLERS, HEARSAY, PASSING, PERMITS, TENTATIVE, UNREAL, is_question
from cogc.core.statements.spelling import Phrase, any_of

Relation = Literal["same", "update", "conflict", "unrelated"]

# The writer knows that something has changed, so the later statement wins. "Now" as a first word only means "next".
_CHANGE = Phrase(
    any_of("""(?<=.)now, instead, any ?more, no longer, actually, correction, (?:going|moving) forward, these days,
        moved, relocated, joined, switch(?:ed|ing)?, changed, migrated, upgraded, downgraded, bumped, replaced?,
        renamed, stop(?:ped)?, quit, dropped, after all, from (?:here|today) on, scratch that, change of plans?""")
)
_NAMES_A_CASE = Phrase(any_of("for, in, on, to, against, when, if, unless, inside, except"))
_NAMES_NO_CASE = Phrase("from now on |(?:switched|fine|free|ok|allowed|need|have) to ")
_PERSONAL = ("home", "employer", "name")
# Kinds of value that mean nothing without a subject: two numbers are rivals only when they count the same thing.
_NEED_A_SUBJECT = ("number", "literal", "tool", "order", "day", *SETTINGS)


def topic(sentence: str) -> tuple[str, ...]:
    """Keys such that two statements that could be related share at least one."""
    return tuple(sorted(_keys(claim(sentence))))


def withdraws(later_sentence: str, earlier_rule: str) -> bool:
    """Whether a sentence lifts or replaces an earlier rule. An exception to the rule does not."""
    return relation(earlier_rule, later_sentence) == "update"


def relation(earlier: str, later: str) -> Relation:
    """What `later` does to `earlier`. Only a contradiction that announces itself as a change is an update."""
    if earlier == later:
        return "same"
    old, new = claim(earlier), claim(later)
    if old.owner != new.owner or _keys(old).isdisjoint(_keys(new)) or not _is_meant(later, new):
        return "unrelated"
    if _repeats(old, new) and max(len(earlier), len(later)) <= LONGEST:
        return "same"
    if named := forgotten(new):
        return "update" if 2 * len(named & old.terms) > len(named) and not forgotten(old) else "unrelated"
    # Stating a rule again ends its retraction.
    if named := forgotten(old):
        return "update" if named == new.terms and read(later[:LONGEST]).kind == "rule" else "unrelated"
    # A one-off order or a piece of news ("the linter did not run") reverses nothing.
    is_stance = PERMITS.within(new.text) or read(later[:LONGEST]).kind is not None
    if (is_stance and _reverses(old, new)) or _chooses_otherwise(old, new):
        return "update" if _is_announced(new) else "conflict"
    return "unrelated"


def _keys(said: Claim) -> Terms:
    return said.terms | {f"={name}" for name in said.choices if name not in _NEED_A_SUBJECT} or frozenset("=")


def _is_meant(sentence: str, said: Claim) -> bool:
    text = FILLERS.after(said.text)
    is_idle = UNREAL.opens(text) or TENTATIVE.opens(text) or text.startswith("if ") or HEARSAY.within(text)
    return not (is_idle or is_question(sentence, text) or PASSING.within(text))


def _is_announced(said: Claim) -> bool:
    return _CHANGE.within(said.text) or PERMITS.within(said.text)


def _repeats(old: Claim, new: Claim) -> bool:
    """The same words, or one personal detail with nothing added: "I moved to Graz", then "I live in Graz"."""
    is_one_detail = any(name in new.choices for name in _PERSONAL) and len(new.terms) <= len(old.terms) + 1
    return old.wording == new.wording or (is_one_detail and old.choices == new.choices and old.denied == new.denied)


def _reverses(old: Claim, new: Claim) -> bool:
    """Whether one rejects what the other asks for."""
    if new.affirmed and new.denied - new.affirmed and new.denied <= old.affirmed:
        # "npm instead of pnpm" names what it replaces; "for the docs, npm instead of pnpm" is only an exception.
        return _case(new) <= old.terms
    # A permission lifts a prohibition only as a whole: "you can run tests" leaves "never run tests in production".
    is_whole = _case(old) < new.affirmed
    lifts = is_whole and _speak_of_one_thing(new, new.affirmed, old, old.denied)
    return lifts or _speak_of_one_thing(new, new.denied, old, old.affirmed)


def _speak_of_one_thing(new: Claim, new_terms: Terms, old: Claim, old_terms: Terms) -> bool:
    """An announced change may use fewer words than the original, or one more; anything else must match it."""
    if not new_terms & old_terms - {"edit"} or new_terms & old.terms - old_terms:
        return False
    if not _is_announced(new):
        return new_terms == old_terms
    has_one_more = old_terms < new_terms and len(new_terms - old_terms) == 1 and _case(new) <= old.terms
    return new_terms <= old_terms or has_one_more


def _case(said: Claim) -> Terms:
    """The case to which a statement limits itself: "production" in "never run tests in production"."""
    text = _NAMES_NO_CASE.pattern.sub("", said.text)
    case = _NAMES_A_CASE.pattern.search(text)
    return claim(text[case.end() :].partition(", ")[0]).terms if case and "ed from " not in text else frozenset()


def _chooses_otherwise(old: Claim, new: Claim) -> bool:
    """Whether both give a value to one thing that can have only one, and the values differ."""
    shared = () if old.adds_up or new.adds_up else old.choices.keys() & new.choices.keys()
    return any(_values_clash(name, old, new) for name in shared)


def _values_clash(name: str, old: Claim, new: Claim) -> bool:
    before, after = old.choices[name], new.choices[name]
    if before <= after or after <= before:
        return False
    was_about, is_about = old.terms - before, new.terms - after
    if name in _NEED_A_SUBJECT:
        return bool(is_about) and (is_about == was_about or (is_about < was_about and _is_announced(new)))
    says_more = was_about < is_about and _is_announced(new) and _case(new) <= old.terms
    return name in _PERSONAL or is_about <= was_about or says_more
