"""Whether a statement will still make sense in another conversation, and requests not to save or to forget.

`statements` finds all that may outlast its turn. Memory hands a sentence to later conversations, with nothing around
it, so it asks these stricter questions too.
"""

import re
from typing import NamedTuple

from cogc.language import chinese
from cogc.language.english import POLITE
from cogc.language.grammar import LONGEST, QUOTED, Phrase, StatementKind, any_of, plain_spelling
from cogc.language.lexicon import (
    ADVERB,
    ADVERBS,
    FILLERS,
    FOR_THIS_TALK,
    FORGETS,
    PAST,
    PERMITS,
    PLURAL,
    PREPOSITION,
    PROJECT_PART,
    PROJECT_WIDE,
    STANDING,
    UNIVERSAL,
    WORD,
    some_words,
)
from cogc.language.relations import claim

# What follows one of these explains the statement, and may point back into it.
_EXPLAINS = re.compile(r"(?<= )(?:because|since|so|as|due to|to (?:ensure|make|help|keep|avoid)|even if|which) ")
_PRONOUN = re.compile(
    r"(?<![^ ])(?:it|them|they|its|their) "
    r"(?!when |if |is (?:a |an )?\w+ (?:not )?(?:to|that) |\w+ to )"
)
# A pronoun this many words into a sentence may stand for a noun before it.
_ANTECEDENT = 4
_POINTS = Phrase(
    f"(?:this|these|those) (?!{PROJECT_PART}|way |days |of |with |that |who )",
    f"that (?:,|$|one |again |any ?more |{PREPOSITION})",
    f"(?:the|this|that) (?:{WORD})?ones? |(?:above|below|there) (?:,|$)",
    "(?:option|plan|approach|step|item|point|phase|line|with|investigate|fix) (?:[a-d]|\\d) (?:,|$|and |for )",
    "(?:what|where) (?:you|was) |(?:your|my) (?:idea|plan|changes?|suggestion|approach|fix) ",
    f"the {some_words(0, 1)}idea (?!of )",
    "(?:anything|everything|nothing) (?:else )?(?:,|$)|(?:go|come) back |(?:when|once) (?:you are )?done |currently ",
    FOR_THIS_TALK,
    # An order with no object takes it from the work at hand.
    f"^do not {WORD}(?:please )?$",
)
# What is said only to draw a conclusion about the work at hand.
_CONCLUDES = Phrase("so (?:this|that|these|those) (?:is|are|can|should) |so let us ")
# A commit's hash, or the number of an issue.
_PASSING_VALUE = re.compile(r"\b(?=[a-f]{0,39}\d)(?=\d{0,39}[a-f])[0-9a-f]{7,40}\b|#\d")
# A sentence that opens so reacts to what was just said.
_REACTS = re.compile(r"(?i)\W*+(?:yes|yeah|yep|ok(?:ay)?|sure|u+m+|h*m{2,}|o+h+|ah+|wait|continue|now)\b")
_FIRST_PERSON = Phrase(f"(?:{WORD}){{0,12}}?(?:, )?(?:i|my|me|we|our) ")
_PERSONAL = Phrase("(?:i|my) ")
_HYPOTHETICAL = Phrase("(?:i|we) would (?:prefer|like) (?:that|if|to|for|you) |(?:i am|we are) (?:less|more) ")
_ABSOLUTE = Phrase(
    f"(?:^|(?<=, )|(?<=: )|(?<=to )|(?<=and )|(?<=but )|(?<=please )|(?<=you )|(?<=we )|(?<=i ))"
    f"(?:always|never) (?!{PLURAL}|{ADVERBS}{PAST})",
    "(?:should|must) (?:always|never) |always $",
)
_POINTED_OUT = Phrase("(?:please )?(?:remember (?:that|,|:)|for (?:future reference|the record)) ")
_CODE_KIND = any_of("functions?, methods?, class(?:es)?, variables?, arguments?, attributes?, code, modules, scripts")
_CONVENTION = Phrase(
    f"(?:all|every|each) (?:of )?(?:(?:your|our) (?:{WORD}){{0,2}}?)?(?:{WORD})?{_CODE_KIND}",
    f"(?:your|our) (?:{WORD}){{0,2}}?(?:{_CODE_KIND}|documentation )|{_CODE_KIND}names ",
    f"when (?:naming|declaring|defining|writing) (?:{WORD})?{_CODE_KIND}",
)
_JUDGES_ONE = Phrase(f"(?:like|love|prefer|hate) the (?!{some_words(1, 3)}of )", "not want an? |i am (?:on|in|at) an? ")
_NEWS = Phrase(
    f"(?:i|we) (?!do not |{ADVERB}|have to |can not |must )(?!(?<=i )have (?!an? |\\d)|{some_words(0, 1)}all )"
)
_ONE_THING = Phrase(
    f"the (?!{PROJECT_PART}|(?:{WORD}){{0,2}}(?:folder|directory) |same |imperative |{QUOTED}|{PLURAL}$)"
)
_CONDITION = Phrase("if (?!you |in doubt|unsure)")
_CHINESE_POINTS = re.compile(r"这个(?!项目)|那个|这些|那些|这样|它|上面|刚才")
_EVERY_PROJECT = re.compile(
    r"(?i)\b(?:in|for|across|on) (?:all|every|any) (?:of )?(?:my |our )?(?:projects?|repos?|repositories)\b|所有项目"
)
_CHANGE = re.compile(r"(?i)(?<=.)\b(?:now|any ?more|no longer|after all|instead)\b|现在|不再")

_IN_MEMORY = "(?:to|in|into|from) (?:your |the )?(?:long.term )?memor(?:y|ies) "
_WHAT_WAS_SAID = any_of("(?:any of )?(?:that|this|it), what i (?:just )?(?:said|told you), my last message")
_DO_NOT_SAVE = Phrase(
    f"(?:do not|never|no need to|not want you to|rather you did not) {ADVERBS}"
    f"(?:(?:save|store|remember|memori[sz]e|record|retain) {_WHAT_WAS_SAID}"
    f"(?:please |though |anywhere )?(?:,|:|$|{_IN_MEMORY})"
    f"|(?:save|store|keep|put|add|write|commit) {some_words(0, 5)}(?:to|in|into) (?:your |long.term )memory "
    f"|(?:keep|put|add|write|commit) {_WHAT_WAS_SAID}{_IN_MEMORY})",
    f"off the record |keep {_WHAT_WAS_SAID}out of (?:your )?memory ",
    "^forget (?:that|this|what i just said) (?:please )?$",
)
_CHINESE_DO_NOT_SAVE = re.compile(r"(?:不要|别|不用)(?:记[住录下]?|保存)(?:这[个些条]|这件事|它)?(?:[。，！]|$)")
_FORGET = re.compile(
    r"(?:(?:can|could|would) you (?:please )?|you can |i (?:want|need|would like) you to )?(?:"
    r"forget (?:(?:what|everything|all|anything) (?:i (?:said|told you)|you know) about (?P<topic>[^,]++)"
    r"|(?:about )?(?P<own>(?:(?:that|where|what|when|who|how) )?(?:i|we|my) [^,]++))"
    r"|(?:delete|remove|erase|forget) (?P<listed>.{1,200}?)from (?:your )?memory )"
)
_CHINESE_FORGET = re.compile(r"忘[掉记了](我[^，。！]{1,40})")
# These name a detail of which a person has one, however its entry is worded.
_DETAILS = {
    "home": Phrase("where (?:i|my [^ ]+) (?:lives?|am based) |my (?:home|address|city|location) $|i live in 哪"),
    "employer": Phrase("where i work |who i work for |my (?:employer|job|workplace) $"),
    "name": Phrase("my name $"),
}
_ASKING = frozenset(claim("forget fact said told mentioned know").terms)


def stands_alone(sentence: str) -> bool:
    """Whether a sentence can be understood without the conversation around it."""
    if chinese.is_chinese(sentence):
        return not _CHINESE_POINTS.search(sentence)
    text = FILLERS.after(plain_spelling(sentence))
    main = _EXPLAINS.split(text)[0]
    pronoun = _PRONOUN.search(main)
    is_dangling = pronoun is not None and main.count(" ", 0, pronoun.start()) < _ANTECEDENT
    return not (is_dangling or _POINTS.within(main) or _CONCLUDES.within(text) or _PASSING_VALUE.search(sentence))


def names_its_reach(sentence: str) -> bool:
    """Whether a sentence says itself that it holds beyond the task: "always", "from now on", "in this repo"."""
    if chinese.is_chinese(sentence):
        return chinese.read(sentence).firm
    spelled = plain_spelling(sentence)
    text = _EXPLAINS.split(FILLERS.after(spelled))[0]
    marks = (STANDING, PROJECT_WIDE, UNIVERSAL, _ABSOLUTE)
    return not _CONDITION.opens(text) and (_POINTED_OUT.opens(spelled) or any(each.within(text) for each in marks))


def is_request(sentence: str) -> bool:
    """Whether a sentence asks a favour, gives leave or takes something back, and so states nothing of its own."""
    text = FILLERS.after(plain_spelling(sentence))
    return POLITE.within(text) or PERMITS.within(text) or FORGETS.opens(text)


def is_general(sentence: str, kind: StatementKind) -> bool:
    """Whether a statement speaks of a class of things or of the project, and not of one thing at hand."""
    text = FILLERS.after(plain_spelling(sentence))
    if _REACTS.match(sentence) or _HYPOTHETICAL.within(text) or _CONDITION.opens(text):
        return False
    # A fact or a decision names its own subject, as "the frontend is written in Svelte" does.
    return kind in ("fact", "decision") or not _ONE_THING.within(_EXPLAINS.split(text)[0])


def is_convention(sentence: str) -> bool:
    """Whether an order is about all code of a kind: "start function names with c_", "use it in all your methods"."""
    return _CONVENTION.within(plain_spelling(sentence))


def is_about_the_writer(sentence: str) -> bool:
    """Whether a sentence gives its writer's taste or circumstances, and not their view of the work at hand."""
    text = FILLERS.after(plain_spelling(sentence))
    is_reaction = _REACTS.match(sentence) or _HYPOTHETICAL.within(text) or _JUDGES_ONE.within(text)
    return _PERSONAL.within(text) and not is_reaction


def is_news(sentence: str) -> bool:
    """Whether a plain statement may only report how the work stands: "we have an import cycle"."""
    return _NEWS.opens(FILLERS.after(plain_spelling(sentence)))


def holds_everywhere(sentence: str) -> bool:
    """Whether a statement says itself that it is not about one project."""
    return _EVERY_PROJECT.search(sentence) is not None


def announces_a_change(sentence: str) -> bool:
    """Whether a sentence says that something is no longer as it was, as "you can push to main now" does."""
    return _CHANGE.search(sentence) is not None


def asks_not_to_save(sentence: str) -> bool:
    """Whether a sentence asks that what was just said be kept out of memory."""
    text = FILLERS.after(plain_spelling(sentence[-LONGEST:]))
    return _DO_NOT_SAVE.within(text) or _CHINESE_DO_NOT_SAVE.search(sentence) is not None


def only_asks(sentence: str) -> bool:
    """Whether a request not to save holds nothing else, and so means the message before."""
    found = _DO_NOT_SAVE.pattern.match(
        re.sub("^i (?:do|would) (?=not |rather )", "", FILLERS.after(plain_spelling(sentence)))
    )
    return found.end() == len(found.string) if found else bool(_CHINESE_DO_NOT_SAVE.match(sentence.lstrip("请")))


class Unwanted(NamedTuple):
    """What a user asks to have forgotten: a personal detail such as "home", or else whatever has all these terms."""

    detail: str
    terms: frozenset[str]
    owner: str
    is_own: bool

    def covers(self, sentence: str) -> bool:
        said = claim(sentence)
        if self.detail:
            return self.detail in said.choices and said.owner == self.owner
        return self.terms <= said.terms and (not self.is_own or _FIRST_PERSON.opens(said.text))


def asks_to_forget(sentence: str) -> Unwanted | None:
    """What a sentence asks to have erased. "Forget about the tests" only steers the work, so it asks nothing."""
    if own := _CHINESE_FORGET.search(sentence):
        subject, is_own = plain_spelling(chinese.glossed(own[1])), True
    elif found := _FORGET.match(FILLERS.after(plain_spelling(re.sub(r"[`\"“”]", " ", sentence[:LONGEST])))):
        subject, is_own = found[found.lastindex or 1].removesuffix("please "), bool(found["own"])
    else:
        return None
    detail = next((name for name, phrase in _DETAILS.items() if phrase.opens(subject)), "")
    named = claim(subject.removeprefix("where "))
    terms = named.terms - _ASKING
    return Unwanted(detail, terms, named.owner, is_own) if detail or terms else None
