"""What the grammars share: one plain spelling of a sentence, phrase patterns, and `Form`, a sentence's class."""

import functools
import re
from typing import Literal, NamedTuple

StatementKind = Literal["rule", "preference", "decision", "fact"]
Force = Literal["forbids", "requires"]

# In characters. A longer sentence is taken to be data and not a statement.
LONGEST = 1000
# This replaces a quotation, so that quoted words are not read as the writer's own.
QUOTED = "_quoted_"

_QUOTATION = re.compile(r"""`[^`]{1,200}+`|(?<!\w)["“][^"“”]++(?:["”]|$)|(?<![\w'])'(?:[^']|'(?=\w)){1,200}+'(?!\w)""")
_TOKEN = re.compile(r"(?:[\w@~$./]|--?(?=\w))(?:[\w/+#]|[.'\-:](?=[\w/]))*+|[,;:()—–]|(?<= )-{1,2}(?= )")
_IS = re.compile(r"(?<!let)'s(?= (?:in|on|at|an?|the|written|called|not) )")
_PAUSES = dict.fromkeys([";", "(", ")", "—", "–", "-", "--"], ",")
_SHORT_FORMS = {
    "u": "you", "ur": "your", "pls": "please", "plz": "please", "w/": "with", "w/o": "without", "b4": "before",
    "im": "i am", "ive": "i have", "weve": "we have", "youre": "you are", "lets": "let us", "let's": "let us",
    "can't": "can not", "cant": "can not", "cannot": "can not", "won't": "will not", "wont": "will not",
    "gonna": "going to", "wanna": "want to", "gotta": "have to", "thats": "that is", "whats": "what is", ".": "",
    **{f"{verb}nt": f"{verb} not" for verb in ("do", "does", "did", "is", "are", "should", "must", "would", "have")},
    **{f"{word}'s": f"{word} is" for word in ("it", "that", "there", "here", "what", "he", "she", "name")},
}  # fmt: skip
_ENDINGS = {"n't": " not", "'m": " am", "'re": " are", "'ve": " have", "'ll": " will", "'d": " would"}
_RESPELLED = _PAUSES | _SHORT_FORMS


class Form(NamedTuple):
    """A sentence's classification. `kind` is what it states, and `asks` what it requests; it may do both or neither.

    A request is for a text ("write", "explain"), an answer to a question, work ("fix"), a fiction ("imagine"), or work
    on material that the message hands over ("proofread this"), which is not in the writer's own voice.
    A `firm` statement applies to the whole conversation. One that is not firm may apply only to a request next to it.
    A `marked` statement applies to later conversations too, because it says so or is a lasting fact about its writer.
    """

    kind: StatementKind | None = None
    firm: bool = False
    marked: bool = False
    asks: Literal["text", "answer", "work", "fiction", "material"] | None = None


NOTHING = Form()


def plain_spelling(sentence: str) -> str:
    """Normalise a sentence to the "plain spelling" that the phrase patterns match.

    It is in lower case, with one space after each word, comma or colon. Contractions are spelled out, and each
    quotation is replaced by `QUOTED`.
    """
    text = _QUOTATION.sub(f" {QUOTED} ", sentence.lower().replace("’", "'").replace("‘", "'"))
    text = _IS.sub(" is", text) if "'s " in text else text
    return "".join(map(_respelled, _TOKEN.findall(text)))


@functools.lru_cache(maxsize=8192)
def _respelled(token: str) -> str:
    if token in _RESPELLED:
        return f"{_RESPELLED[token]} ".lstrip()
    ending = next((ending for ending in _ENDINGS if token.endswith(ending)), "")
    return f"{token.removesuffix(ending)}{_ENDINGS.get(ending, '')} "


def any_of(phrases: str) -> str:
    """A pattern for one of these comma-separated phrases in plain text, with the space that follows it."""
    return "(?:" + "|".join(" ".join(phrase.split()) for phrase in re.split(r"(?<! ),\s", phrases)) + ") "


class Phrase:
    """A pattern over plain text that starts at a word. It is compiled on first use, since start-up time matters."""

    def __init__(self, *alternatives: str) -> None:
        self._source = r"(?<![^ ])(?:" + "|".join(alternatives) + ")"

    @functools.cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self._source)

    def opens(self, text: str) -> bool:
        return self.pattern.match(text) is not None

    def within(self, text: str) -> bool:
        return self.pattern.search(text) is not None

    def after(self, text: str) -> str:
        """The text without this phrase at its start."""
        match = self.pattern.match(text)
        return text[match.end() :] if match else text
