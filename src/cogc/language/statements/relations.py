"""How a later sentence bears on an earlier one. This is the one test for a contradiction.

Taking a live statement away is the worse mistake, so an update needs a clear contradiction that announces itself.
"""

import itertools
import re
from typing import Literal

from cogc.language.statements import chinese, english
from cogc.language.statements.grammar import LONGEST
from cogc.language.statements.lexicon import COMMON_TERMS
from cogc.language.statements.parse import DETAILS, RIVALS, Sentence, Terms, parse, terms_of
from cogc.text.strings import word_set
from cogc.text.words import terms

Relation = Literal["same", "update", "conflict", "unclear", "unrelated"]
_Clash = Literal["clear", "possible"] | None

# All that two wordings of one statement may differ in, besides case and punctuation.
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
    shared_sorts = old.values.keys() & new.values.keys()
    is_one_person = (old.person or "") == (new.person or "")
    if is_one_person and old.detail and old.detail == new.hinted_detail and old.values[old.detail] - new.terms:
        return "unclear"
    if earlier != later and old.terms.isdisjoint(new.terms) and shared_sorts.isdisjoint([*RIVALS, *DETAILS]):
        return "unrelated"
    if earlier == later or (_repeats(old, new) and max(len(earlier), len(later)) <= LONGEST):
        return "same"
    if not is_one_person:
        return "unrelated"
    if old.retracts or new.retracts:
        return "update" if new.is_meant and _takes_back(old, new) else "unrelated"
    clashes = {_asserts_otherwise(old, new), _redefines(old, new)}
    if _keeps_to_the_subject(old, new):
        clashes |= {_reverses(old, new), _may_change(old, new)}
        if new.announces_a_change or not (old.adds_up or new.adds_up):
            clashes |= {_chooses_otherwise(old, new, sort) for sort in shared_sorts}
    if "clear" in clashes:
        return "update" if new.announces_a_change and new.is_meant else "conflict"
    return "unclear" if "possible" in clashes else "unrelated"


def topic(sentence: str) -> list[str]:
    """Search terms for the earlier statements that a sentence may bear on: its own, and its values' rivals."""
    said = parse(sentence)
    sorts = (*said.values, said.hinted_detail)
    others = " ".join(DETAILS.get(sort, sort) for sort in sorts if sort in DETAILS or sort in RIVALS)
    in_chinese = chinese.words_for(others) if chinese.is_chinese(sentence) else ""
    return list(dict.fromkeys(terms(f"{said.text} {others} {in_chinese}")))


def _repeats(old: Sentence, new: Sentence) -> bool:
    """The same words, or one personal detail with nothing added: "I moved to Graz", then "I live in Graz"."""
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


def _keeps_to_the_subject(old: Sentence, new: Sentence) -> bool:
    rare = old.terms & new.terms - COMMON_TERMS
    return len(new.terms - old.terms) <= _MOST_NEW_TERMS or (new.announces_a_change and len(rare) > 1)


def _asserts_otherwise(old: Sentence, new: Sentence) -> _Clash:
    held = {each.thing: each.value for each in old.assertions()}
    differs = any(held.get(each.thing, each.value) != each.value for each in new.assertions())
    return "clear" if differs and _are_nested(old.scope, new.scope) else None


def _redefines(old: Sentence, new: Sentence) -> _Clash:
    """Whether a quantity gets another value, in any words: "the cache ttl is 300", then "ttl should be an hour"."""
    (subject, was), (named, now) = old.predication, new.predication
    if not (named and named[-1:] == subject[-1:] and set(named) <= set(subject) and set(named) - COMMON_TERMS):
        return None
    before, after = frozenset(terms_of(was)), frozenset(terms_of(now))
    differs = (before - after) & old.values.get("number", frozenset()) and 0 < len(after - before) <= _MOST_NEW_TERMS
    return "possible" if differs and _are_nested(old.scope, new.scope) and not english.is_state(now) else None


def _reverses(old: Sentence, new: Sentence) -> _Clash:
    """Whether one rejects what the other asks for. An exception, as "emojis are fine in chat" is, may do so."""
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
    """Whether both give a value of one sort, the values differ, and what is left of the sentences is one subject."""
    # A limit is a value even when it is put as a prohibition; other prohibitions add up.
    before, after = (said.values[sort] - (frozenset() if sort == "number" else said.denied) for said in (old, new))
    if sort == "number" and before & new.denied:
        after -= before
    before, after = before - new.affirmed, after - old.affirmed
    if not before or not after:
        return None
    if sort in DETAILS:
        return "clear"
    values = (old.values[sort] | new.values[sort]) - (old.affirmed & new.affirmed)
    was_about, is_about = old.terms - values, new.terms - values
    is_announced = new.announces_a_change
    if was_about.isdisjoint(is_about) and sort not in RIVALS:
        return None
    if not is_announced and not _are_nested(old.scope - values, new.scope - values):
        return None
    if is_about == was_about or (is_announced and is_about <= was_about):
        # Only its place in the sentence shows that a slot's word is a value, and after "is" it may be any quality.
        is_sure = sort in RIVALS or sort == "number" or (is_announced and sort != "after is")
        return "clear" if is_sure else "possible"
    is_one_off = new.form.asks and not new.form.kind and sort != "number"
    if not is_announced and (is_one_off or sort.startswith("after ") or _name_two_things(old, new, values)):
        return None
    has_digits = all(any(map(str.isdigit, "".join(chosen))) for chosen in (before, after))
    return "possible" if _may_be_one_subject(old, new, values, has_digits=has_digits) else None


def _may_be_one_subject(old: Sentence, new: Sentence, values: Terms, *, has_digits: bool) -> bool:
    """Whether two sentences that differ in more than their `values` may still be about one thing."""
    was_about, is_about = old.terms - values, new.terms - values
    shared = was_about & is_about
    if not is_about or (not was_about and new.form.kind):
        return True
    # Common words will do if they are the whole subject of a change, or if a quantity has several of them.
    if (new.announces_a_change and shared and shared == was_about) or (has_digits and len(shared) > 1):
        return True
    names = {name for said in (old, new) for name in said.values.get("proper name", ())} - shared
    is_near = _are_nested(was_about, is_about) or new.announces_a_change or has_digits
    return is_near and _share_a_subject(was_about - names, is_about - names)


def _may_change(old: Sentence, new: Sentence) -> _Clash:
    """Whether a sentence announces something new about the old one's subject or value, in whatever words."""
    if not new.announces_a_change or new.permits or not new.terms - old.terms or english.is_trouble(new.body):
        return None
    return "possible" if len(old.terms & new.terms) > 1 and _share_a_subject(old.terms, new.terms) else None


def _share_a_subject(one: Terms, other: Terms) -> bool:
    """Whether two sentences share a rare term, and at least half of the shorter one's terms."""
    shared = one & other
    is_telling = bool(shared - COMMON_TERMS) or (len(shared) > 1 and shared == one)
    return is_telling and 2 * len(shared) >= min(len(one), len(other))


def _name_two_things(old: Sentence, new: Sentence, values: Terms) -> bool:
    """Whether each puts a word of its own before a shared one, as "read timeout" and "write timeout" do."""
    qualified = []
    for said, other in ((old, new), (new, old)):
        own = [term for term in terms_of(said.body) if term not in values]
        if said.form.kind in ("rule", "decision"):
            # Its first term is a verb.
            own = own[1:]
        qualified.append({term for word, term in itertools.pairwise(own) if word not in other.terms})
    return bool(qualified[0] & qualified[1])


def _are_nested(one: Terms, other: Terms) -> bool:
    return one <= other or other <= one
