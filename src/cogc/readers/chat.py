"""The head of a chat turn: who speaks and when, in the layouts that chat programs and people use."""

import functools
import re
from itertools import islice
from typing import NamedTuple

from cogc.text.languages import language_of
from cogc.text.strings import word_set
from cogc.text.words import words

USER_ROLES = word_set("user human customer me")

# A head is no list item, and it has a colon, a ">" or a digit. Most lines fail this quick test.
_MAY_BE_HEAD = r"(?!\d++\.\ |[-*]\ )(?=[^\n:：>\d]{0,70}+[:：>\d])"
# Matches a turn's head: an IRC nickname, a WebVTT voice tag, the text up to the first colon outside a clock time, or a
# short line.
_HEAD = re.compile(
    _MAY_BE_HEAD
    + r"""(?:(?:\[?[\d:./T\ -]{4,20}\]?\ )?<[\w@+-]{1,24}>(?=\ ) | <v\ [^<>\n]{1,40}+>
      | (?:[^\n:：]|(?<=\d):(?=\d)){1,70}+ (?: :\**+(?=\s) | ： | (?=\n) ))""",
    re.VERBOSE,
)
# "- Ana:" and "[Ana]" also open list items and log lines, so they count only in a text whose every line has one.
_MARKED_HEAD = re.compile(
    r"^(?:[-*] \**+([^\n:\d]{1,40}+):\**+|\[([A-Z][a-z][\w .]{0,30}+|user|assistant)\])(?= )", re.MULTILINE
)
# Zoom's chat also says whom a message is for.
_FROM_TO = re.compile(r"(?<=\d)\s++From (.+) [Tt]o .+")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)\b"
)
_DIGIT = re.compile(r"\d")
_CLOCK = re.compile(r"(?<!\d)(\d\d?):(\d\d)(?::\d\d(?:\.\d++)?)?(?:\s?([ap])\.?m\b)?", re.I)
_DATE = re.compile(rf"\d[-/.年]\d\d?[-/.月]\d|\d {_MONTH}|\b{_MONTH} \d", re.I)
_TIME_WORD = re.compile(
    rf"\d\S*+|{_MONTH}|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|[ap]m|on|at|today|yesterday|utc",
    re.I,
)
_HEAD_WORD = re.compile(r"[^\s\[\]()<>*#,|·•–—：\u200e-]++")
_LONGEST_NAME = 3
# These stand before a colon in logs and notes, where a speaker would.
_NOT_SPEAKERS = word_set("error warning warn info debug trace fatal notice note todo step example")
# These two search a text that has "\n" put before it, which is far quicker than matching "^".
_LINE_START = re.compile(r"\n(?=\S)")
_LIKELY_HEAD = re.compile(rf"\n(?=\S){_MAY_BE_HEAD}")
# A transcript differs from a log or a form in that speakers recur and stop words are common. The test needs
# _FEWEST_TURNS turns in the first _SAMPLE characters, and a share of stop words above _SPOKEN.
_FEWEST_TURNS, _SAMPLE, _SPOKEN = 4, 4000, 0.25
# A title and a line about the meeting may come before the first turn. WebVTT has a header, a cue's id and its times.
_OPENING_LINES = 3


class Turn(NamedTuple):
    """`start` and `end` are the offsets of the turn's head. They are equal if the speaker comes from metadata."""

    speaker: str
    time: str = ""
    start: int = 0
    end: int = 0


def turn_at(text: str, start: int = 0) -> Turn | None:
    """The turn whose head stands here, such as `Ana (3 May, 10:15):`, `[10:15] Ana:` or a line `Ana 10:15`."""
    if not (head := _HEAD.match(text, start)):
        return None
    written = head[0].rstrip()
    return Turn(*parts, start, start + len(written)) if (parts := _speaker_and_time(written)) else None


def transcript(text: str) -> list[Turn]:
    """The turns of a text that holds a whole chat, or none if it is something else."""
    sample = text[:_SAMPLE]
    has_enough = sample.count("\n") + 1 >= _FEWEST_TURNS and sum(map(sample.count, ":：>]")) >= _FEWEST_TURNS
    return (_marked_turns(text) or _turns(text)) if has_enough and _opens_chat(sample) else []


@functools.lru_cache(maxsize=256)
def _opens_chat(sample: str) -> bool:
    opening = _line_starts(sample, _OPENING_LINES + sample.startswith("WEBVTT"))
    if not any(turn_at(sample, start) or _MARKED_HEAD.match(sample, start) for start in opening):
        return False
    turns = _marked_turns(sample) or _turns(sample)
    speakers = {turn.speaker for turn in turns}
    recur = 2 * len(speakers) <= len(turns) or all(turn.time for turn in turns)
    if len(turns) < _FEWEST_TURNS or len(speakers) < 2 or not recur:
        return False
    ends = [*(turn.start for turn in turns[1:]), len(sample)]
    speech = " ".join(sample[turn.end : end] for turn, end in zip(turns, ends, strict=True))
    said, stop_words = words(speech), language_of(speech).stop_words
    return sum(word in stop_words for word in said) > _SPOKEN * len(said) or "。" in speech


def _line_starts(text: str, most: int | None = None) -> list[int]:
    return [line.start() for line in islice(_LINE_START.finditer(f"\n{text}"), most)]


def _marked_turns(text: str) -> list[Turn]:
    # The last line of a sample may be cut off inside its head.
    lines = _line_starts(text[:_SAMPLE])[_OPENING_LINES - 1 : -1]
    if not lines or not all(_MARKED_HEAD.match(text, start) for start in lines):
        return []
    heads = ((head, _speaker_and_time(f"{head[1] or head[2]}:")) for head in _MARKED_HEAD.finditer(text))
    return [Turn(*parts, *head.span()) for head, parts in heads if parts]


def _turns(text: str) -> list[Turn]:
    turns = [turn for line in _LIKELY_HEAD.finditer(f"\n{text}") if (turn := turn_at(text, line.start()))]
    # Where turns have times, a line such as "Ingredients: flour" is part of one.
    timed = [turn for turn in turns if turn.time]
    return timed if 2 * len(timed) >= len(turns) else turns


@functools.lru_cache(maxsize=1024)
def _speaker_and_time(head: str) -> tuple[str, str] | None:
    found = _HEAD_WORD.findall(_FROM_TO.sub(r" \1", head.removeprefix("<v ")).rstrip(":*"))
    is_timed = bool(_DIGIT.search(head) and (_CLOCK.search(head) or _DATE.search(head)))
    if not is_timed and not head.rstrip("*").endswith((":", "：", ">")):
        return None
    places = [n for n, word in enumerate(found) if not (is_timed and _TIME_WORD.fullmatch(word))]
    # A speaker may be called April or May.
    places = places or [n for n in (len(found) - 1, 0) if found and found[n].istitle()][:1]
    name = [found[n] for n in places]
    if not 0 < len(name) <= _LONGEST_NAME or not name[0].lstrip("@")[:1].isalpha() or head.endswith((".", "?", "!")):
        return None
    if any(word.lower() in _NOT_SPEAKERS for word in name) or (not is_timed and name[-1].islower() and len(name) > 1):
        return None
    return " ".join(name), " ".join(word for n, word in enumerate(found) if n not in places)


@functools.lru_cache(maxsize=1024)
def moment(time: str) -> tuple[str, float]:
    """Split a time into its date, as written, and minutes since midnight. A Unix time gives "" and all its minutes."""
    if time.replace(".", "", 1).isdecimal():
        return "", float(time) / 60
    if not (clock := _CLOCK.search(time)):
        return time, 0
    hour = int(clock[1])
    if clock[3]:
        hour = hour % 12 + (12 if clock[3].lower() == "p" else 0)
    return time[: clock.start()] + time[clock.end() :], 60 * hour + int(clock[2])
