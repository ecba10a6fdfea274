"""What the wording of a task says: which words are kin, whom and when it means, and what is a name."""

import re
from itertools import pairwise

from cogc.text.words import stems

# Words that one stem does not join: irregular forms, and the ways in which tools say that something went wrong.
_KIN = """
    begin began begun, break broke broken, bring brought, build built, buy bought, catch caught, choose chose
    chosen, come came, draw drew drawn, drink drank, drive drove driven, eat ate eaten, fall fell, feel felt, fight
    fought, find found, fly flew flown, forget forgot, get got gotten, give gave given, go went gone, grow grew
    grown, hear heard, hold held, keep kept, know knew known, lead led, leave left, lose lost, make made, meet met,
    pay paid, ride rode, run ran, see saw seen, sell sold, send sent, shoot shot, sing sang sung singer, sleep
    slept, speak spoke, spend spent, steal stole stolen, swim swam, take took taken, teach taught, think thought,
    throw threw thrown, wear wore, win won winner, write wrote written writer author, die died death dead,
    born birth birthplace, child children kid son daughter, woman women, man men, person people,
    marry marriage spouse wife husband, mother mom mum, father dad, sibling brother sister, direct director,
    found founder, own owner, fail failure error exception traceback fatal crash
"""
KIN = {stem: kin for line in _KIN.split(",") for kin in [tuple(dict.fromkeys(stems(line.split())))] for stem in kin}

_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me)\b|我")
_WANTS_LATEST = re.compile(r"\b(?:latest|newest|current(?:ly)?|now|recent(?:ly)?|still|today)\b|最新|目前|现在", re.I)
_CAPITALISED = r"[A-ZÀ-ÞĀ-ŽΑ-ΩА-ЯЁ][\w-]*+"
_NAME = re.compile(rf"(?<!\w){_CAPITALISED}(?:(?:(?<= [A-Z])\.)? {_CAPITALISED})*+")
_PARTICLES = re.compile(r" (?:of|of the|the|de|van|von|la|and) ")


def is_personal(question: str) -> bool:
    """Whether the asker speaks of themselves."""
    return _FIRST_PERSON.search(question) is not None


def wants_latest(question: str) -> bool:
    return _WANTS_LATEST.search(question) is not None


def own_voice(text: str) -> float:
    """Near 1 for a speaker who tells of themselves, and near 0 for one who talks to or about others."""
    text = f" {text}"
    own = sum([text.count(word) for word in (" I ", " I'", " I’", " my ", " My ", " me ", "我")])
    return own / (own + 2 * text.count(" you") + 1)


def names(sentence: str) -> list[str]:
    """The runs of capitalised words, both alone and as a particle joins them: "Bank", "Kenya", "Bank of Kenya"."""
    runs = list(_NAME.finditer(sentence))
    joined = [
        sentence[one.start() : other.end()]
        for one, other in pairwise(runs)
        if _PARTICLES.fullmatch(sentence, one.end(), other.start())
    ]
    # A first word alone has its capital only for standing first.
    return [run[0] for run in runs if run.start() or " " in run[0]] + joined
