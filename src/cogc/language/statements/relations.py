"""Decides whether a later sentence repeats, updates or contradicts an earlier one.

Dropping a statement that still holds is worse than keeping one that does not. So a sentence replaces another only if
it clearly contradicts it and also says that something has changed.
"""

import itertools
import re
from typing import Literal

from cogc.language.statements import chinese, english
from cogc.language.statements.grammar import LONGEST
from cogc.language.statements.lexicon import COMMON_TERMS
from cogc.language.statements.parse import ADDS_UP, ALSO, DETAILS, RIVALS, Sentence, Terms, parse, terms_of
from cogc.text.strings import word_set
from cogc.text.words import terms

Relation = Literal["same", "update", "conflict", "unclear", "unrelated"]
_Clash = Literal["clear", "possible"] | None

# Two sentences are the same statement if they differ only in these words, in case and in punctuation.
_EMPHASIS = word_set("a an the always please really do ever btw fyi , :")
_SAME_SENSE = {"never": "not", "love": "like", "enjoy": "like", "should": "must"}
# A sentence that brings more new terms than this is about something else, and shares a word by chance.
_MOST_NEW_TERMS = 4
_QUOTED_WORD = re.compile(r"""(?<=[`'"])\w++(?=[`'"])""")


def relation(earlier: str, later: str) -> Relation:
    """What `later` does to `earlier`.

    It is the "same" statement, or contradicts it clearly: an "update" if it also announces a change, and else a
    "conflict". It is "unclear" if it gives another value for what may be the same subject.
    """
    old, new = parse(earlier), parse(later)
    is_one_person = (old.person or "") == (new.person or "")
    if is_one_person and old.detail and old.detail == new.hinted_detail and old.values[old.detail] - new.terms:
        return "unclear"
    if earlier == later:
        return "same"
    sorts = old.values.keys() & new.values.keys()
    if old.terms.isdisjoint(new.terms) and not any(map(_names_its_subject, sorts)):
        return "unrelated"
    if _repeats(old, new) and max(len(earlier), len(later)) <= LONGEST:
        return "same"
    if not is_one_person:
        return "unrelated"
    if old.retracts or new.retracts:
        return "update" if new.is_meant and _takes_back(old, new) else "unrelated"
    clashes = {_asserts_otherwise(old, new)}
    rare = old.terms & new.terms - COMMON_TERMS
    if len(new.terms - old.terms) <= _MOST_NEW_TERMS or (new.announces_a_change and len(rare) > 1):
        clashes |= {_reverses(old, new), _may_change(old, new)}
        choices = {_chooses_otherwise(old, new, sort) for sort in sorts}
        if not _adds_a_value(old, new):
            clashes |= choices
        elif new.announces_a_change and any(choices):
            clashes.add("possible")
    if "clear" in clashes:
        return "update" if new.announces_a_change and new.is_meant else "conflict"
    return "unclear" if "possible" in clashes else "unrelated"


def topic(sentence: str) -> list[str]:
    """Search terms for earlier statements that a sentence may affect: its own, and the alternatives to its values."""
    said = parse(sentence)
    sorts = (*said.values, said.hinted_detail)
    others = " ".join(DETAILS.get(sort, sort) for sort in sorts if sort in DETAILS or sort in RIVALS)
    in_chinese = chinese.words_for(others) if chinese.is_chinese(sentence) else ""
    return list(dict.fromkeys(terms(f"{said.text} {others} {in_chinese}")))


def _names_its_subject(sort: str) -> bool:
    """Whether a key of `Sentence.values` implies its own subject, as the version in "we're on 3.13 now" does."""
    return sort in RIVALS or sort in DETAILS or sort.startswith("version")


def _adds_a_value(old: Sentence, new: Sentence) -> bool:
    """Whether the new value may hold beside the old one, as in "deploy to the EU too" and "we support Windows"."""
    if not new.announces_a_change:
        return any(phrase.within(said.plain) for phrase in (ALSO, ADDS_UP) for said in (old, new))
    # The verb must be in both, since "I'd like spaces now" replaces. So does "speak German now" after a rule.
    return ALSO.within(new.plain) or (old.form.kind != "rule" and ADDS_UP.within(old.body) and ADDS_UP.within(new.body))


def _repeats(old: Sentence, new: Sentence) -> bool:
    """Whether both have the same words, or the same personal detail, as "I moved to Graz" and "I live in Graz" do."""
    if new.detail and len(new.terms) <= len(old.terms) + 1:
        return (old.person, old.values, old.denied) == (new.person, new.values, new.denied)
    return _wording(old) == _wording(new)


def _wording(said: Sentence) -> list[str]:
    plain = [_SAME_SENSE.get(word, word) for word in said.body.split() if word not in _EMPHASIS]
    return [*plain, *said.shades, *_QUOTED_WORD.findall(said.text)]


def _takes_back(old: Sentence, new: Sentence) -> bool:
    """Whether "forget the rule about X" names the old statement, or a rule is stated again after its retraction."""
    if old.retracts:
        return not new.retracts and old.terms == new.terms and new.form.kind == "rule"
    named = frozenset(terms_of(new.body.partition(", ")[0]))
    return 2 * len(named & old.terms) > len(named)


def _asserts_otherwise(old: Sentence, new: Sentence) -> _Clash:
    held = {each.thing: each.value for each in old.assertions()}
    differs = any(held.get(each.thing, each.value) != each.value for each in new.assertions())
    return "clear" if differs and _are_nested(old.scope, new.scope) else None


def _reverses(old: Sentence, new: Sentence) -> _Clash:
    """Whether one rejects what the other asks for. An exception ("emojis are fine in chat") is a possible clash."""
    # A one-off order or a piece of news ("the linter did not run") reverses nothing.
    if not (new.form.kind or new.announces_a_change):
        return None
    rejected, allowed = new.denied & old.affirmed, new.affirmed & old.denied
    if (rejected and new.denied == old.affirmed) or (allowed and new.affirmed == old.denied):
        return "clear" if new.scope & new.affirmed <= old.terms else "possible"
    rejects_a_value = any(rejected & chosen for chosen in old.values.values())
    is_central = len(rejected) > 1 or 2 * len(rejected - COMMON_TERMS) >= len(old.affirmed) > 0
    if new.announces_a_change and new.denied <= old.terms and (is_central or rejects_a_value):
        return "clear" if not new.scope & new.affirmed - old.terms else "possible"
    # A permission lifts a prohibition only as a whole: "you can run tests" leaves "never run tests in production".
    is_whole = 2 * len(allowed) > len(old.denied) and terms_of(old.body)[-1:] == terms_of(new.body)[-1:]
    if new.permits and new.affirmed <= old.denied and is_whole:
        return "clear"
    if new.announces_a_change:
        return "possible" if (allowed if new.permits else rejected) - COMMON_TERMS else None
    return "possible" if rejects_a_value and new.denied <= old.terms else None


def _chooses_otherwise(old: Sentence, new: Sentence, sort: str) -> _Clash:
    """Whether the sentences give different values of one sort, and their other words name the same subject."""
    # A rejected word is not a chosen value. Numbers are the exception: "no more than 3" still sets a limit of 3.
    before, after = (said.values[sort] - (frozenset() if sort == "number" else said.denied) for said in (old, new))
    if before <= new.affirmed or after <= old.affirmed:
        return None
    if sort in DETAILS:
        return "clear"
    if sort == "predicate" and not _answer_one_question(old, new):
        return None
    values = (old.values[sort] | new.values[sort]) - (old.affirmed & new.affirmed)
    was_about, is_about = old.terms - values, new.terms - values
    # A shared major version does not show that both are about one program, so an announced change is not enough.
    is_announced = new.announces_a_change and not sort.startswith("version")
    if not is_announced and not _are_nested(old.scope - values, new.scope - values):
        return None
    if was_about.isdisjoint(is_about) and not _names_its_subject(sort):
        return None
    if is_about == was_about or (is_announced and is_about <= was_about):
        # Two numbers or two known rivals exclude each other. Other words may both hold ("deploy to staging", "deploy to
        # prod"), so they clash clearly only if a change is announced. Predicates never do: an API can be both
        # "stateless" and "public now".
        replaces = is_announced and sort != "predicate"
        return "clear" if sort in RIVALS or sort == "number" or replaces else "possible"
    is_one_off = new.form.asks and not new.form.kind and sort != "number"
    if not is_announced and (is_one_off or sort.startswith("after ") or _name_two_things(old, new, values)):
        return None
    # For a quantity, two shared words are enough even if they are common: "40 lines a function", "60 lines a function".
    if not is_about or (not was_about and new.form.kind) or (sort == "number" and len(was_about & is_about) > 1):
        return "possible"
    # A name that only one of them has, as "March" and "April" in two dates, is part of the value and not the subject.
    names = (old.names | new.names) - (old.terms & new.terms)
    # A statement with a different name often adds to the old one: "store scans in X", "index scans with Y". An unmarked
    # one is taken to add only if the names follow different prepositions: "built with Vite", "hosted on Vercel".
    shares_a_slot = any(each.startswith("after ") for each in old.values.keys() & new.values.keys())
    is_addition = new.form.marked or (new.form.kind and not shares_a_slot)
    may_add = is_addition and sort != "predicate" and all(map(str.isalpha, before | after))
    is_near = is_announced or not may_add or _are_nested(was_about, is_about)
    return "possible" if is_near and _share_a_subject(was_about - names, is_about - names) else None


def _answer_one_question(old: Sentence, new: Sentence) -> bool:
    """Whether two predicates of one subject may exclude each other, as "is a doctor" and "is a dentist" may."""
    (subject, was), (named, now) = old.predication, new.predication
    if subject[-1:] != named[-1:]:
        return False
    if "number" in old.values or "number" in new.values:
        return True
    # Requirements add up ("must be fast", "must be pure"), and only a name rivals a name ("is called Rex", "is deaf").
    others = [said for said in (old, new) if "after called" not in said.values]
    has_one_name = len(others) == 1 and not (others[0].names or "-" in others[0].predication[1])
    # A rule on one definite thing may set its value instead, as "the default branch must be main" does.
    is_requirement = old.form.kind == "rule" and not old.plain.lstrip().startswith("the ")
    if not new.announces_a_change and (is_requirement or has_one_name):
        return False
    # A noun with an article rivals only another such noun, so "is a doctor" and "is Spanish" both hold.
    return was.startswith(("a ", "an ")) == now.startswith(("a ", "an "))


def _may_change(old: Sentence, new: Sentence) -> _Clash:
    """Whether a sentence may replace the old one's value, although `Sentence.values` finds no two of one sort.

    It either announces something new about the same subject, or names the old value and then, after a comma, only
    another one: "sold the Volvo, got a Kia".
    """
    if new.permits or not new.terms - old.terms or english.REPORTS_TROUBLE.within(new.body):
        return None
    first, _, rest = (frozenset(terms_of(part)) for part in new.body.partition(", "))
    swaps_a_name = old.names & first and rest and rest <= new.names - old.names and not new.form.asks
    is_news = new.announces_a_change and len(old.terms & new.terms) > 1 and _share_a_subject(old.terms, new.terms)
    return "possible" if swaps_a_name or is_news else None


def _share_a_subject(one: Terms, other: Terms) -> bool:
    """Whether they share half of the smaller set's terms. Common words alone count only if they are all of `one`."""
    shared = one & other
    is_chance = shared <= COMMON_TERMS and shared != one
    return bool(shared) and not is_chance and 2 * len(shared) >= min(len(one), len(other))


def _name_two_things(old: Sentence, new: Sentence, values: Terms) -> bool:
    """Whether they qualify a shared word differently, as "read timeout" and "write timeout" do."""
    qualified = []
    for said, other in ((old, new), (new, old)):
        own = [term for term in terms_of(said.body) if term not in values]
        if said.form.kind in ("rule", "decision"):
            # Skip the first term, which in a rule or a decision is the verb.
            own = own[1:]
        qualified.append({term for word, term in itertools.pairwise(own) if word not in other.terms})
    return bool(qualified[0] & qualified[1])


def _are_nested(one: Terms, other: Terms) -> bool:
    return one <= other or other <= one
