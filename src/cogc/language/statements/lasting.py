"""Whether a statement will still make sense in another conversation.

`statements` finds all that may outlast its turn. Memory hands a sentence to later conversations, with nothing around
it, so it asks these stricter questions too.
"""

import re

from cogc.language.statements import chinese
from cogc.language.statements.english import POLITE
from cogc.language.statements.grammar import QUOTED, Phrase, StatementKind, any_of, plain_spelling
from cogc.language.statements.lexicon import (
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
    RECONSIDERS,
    STANDING,
    UNIVERSAL,
    WORD,
    some_words,
)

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
    return _CHANGE.search(sentence) is not None or RECONSIDERS.within(plain_spelling(sentence))
