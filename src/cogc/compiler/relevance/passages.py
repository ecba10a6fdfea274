"""Passages: stretches of a document that are about one thing, and the threads that they form in a chat or section."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise

import msgspec

from cogc.compiler.classify import Document
from cogc.compiler.relevance.query import FIRST_PERSON, Query, Signals
from cogc.compiler.sources import plain
from cogc.readers.prose import title_end
from cogc.text.bm25 import scaled

# A document up to this long is one passage. A longer one is cut into halves of that.
_LONGEST = 3000
_HEADING = re.compile(r"\n#{1,6} ([^\n]{1,160})")
_BREAKS = ("\n\n", "\n", ". ", "。", " ")


_CHAT_KINDS = frozenset({"user", "assistant", "history", "message", "turn"})
_SPEAKER = re.compile(r"(?:\[[^\]\n]{1,40}\] )?[A-Za-z]{2,20}: ")
_TIME_KEYS = ("timestamp", "time", "date", "created_at", "updated_at")
# How much of a match is left of it one passage further along.
_FADE = 0.75
# What the signals of a chat count for elsewhere. A long document must not outbid a short one by its length.
_IN_A_DOCUMENT = 0.25
# Titles are of one thread when they share a time and this much of their words, as "2 May 10:15 Ana" and "… Bo" do.
_SAME_TITLE = 0.6
# A turn's voice shows in its opening, and its question at its end.
_OPENING, _ENDING = 400, 150


class Passage(msgspec.Struct, frozen=True):
    document: Document
    start: int
    end: int
    # The title line or the heading that it stands under.
    title: str

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]

    @property
    def body(self) -> str:
        """Its text, less the title line if it opens with one."""
        first, _, rest = self.text.partition("\n")
        return rest if self.title and first.rstrip().endswith(self.title.rstrip()) else self.text

    @property
    def searched(self) -> str:
        """Its text, with the names that it goes by."""
        return f"{self.document.source.metadata.get('path', '')} {self.title if self.start else ''} {self.text}"


def split(document: Document) -> list[Passage]:
    text = document.text
    headings = [(0, text[: title_end(text)].lstrip("# ")), *((h.start() + 1, h[1]) for h in _HEADING.finditer(text))]
    ends = [*(start for start, _ in headings[1:]), len(text)]
    passages = []
    for (start, title), end in zip(headings, ends, strict=True):
        while end - start > _LONGEST:
            stop = _break_before(text, start + _LONGEST // 4, start + _LONGEST // 2)
            passages.append(Passage(document, start, stop, title))
            start = stop
        passages.append(Passage(document, start, end, title))
    return passages


def _break_before(text: str, earliest: int, latest: int) -> int:
    return next((at + len(mark) for mark in _BREAKS if (at := text.rfind(mark, earliest, latest)) >= 0), latest)


class Threads:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages
        cues = [_cues(passage) for passage in passages]
        links = [
            (one.document is other.document, one.title == other.title, _in_one_chat(*pair))
            for (one, other), pair in zip(pairwise(passages), pairwise(cues), strict=True)
        ]
        # For each passage, whether it follows on from the one before, and whether it is part of a chat.
        self.joined = [False, *(same_title if same else chat for same, same_title, chat in links)]
        chatting = {
            passages[n + side].document.source.id
            for n, (same, _, chat) in enumerate(links)
            if chat and not same
            for side in (0, 1)
        }
        self.turns = [passage.document.source.id in chatting for passage in passages]

    def ties(self, scores: Sequence[float]) -> Signals:
        """What each passage borrows from a question just before it, and from its whole thread."""
        asked = [score * ("?" in each.text[-_ENDING:]) for score, each in zip(scores, self.passages, strict=True)]
        strong = [score**2 for score in scores]
        down, up = _faded(strong, self.joined), _faded(strong[::-1], [False, *self.joined[:0:-1]])[::-1]
        around = scaled([*(before + after for before, after in zip(down, up, strict=True)), 1.0])
        return {
            "answers a match": [asked[n - 1] * joined for n, joined in enumerate(self.joined)],
            "thread": [around[n] * (1 if is_turn else _IN_A_DOCUMENT) for n, is_turn in enumerate(self.turns)],
        }

    def leanings(self, query: Query) -> Signals:
        voices = [
            _voice(each.body[:_OPENING]) if is_turn or query.personal else 0.0
            for each, is_turn in zip(self.passages, self.turns, strict=True)
        ]
        told = [voice * is_turn for voice, is_turn in zip(voices, self.turns, strict=True)]
        depths = accumulate(self.joined[1:], lambda depth, joined: (depth + 1) * joined, initial=0)
        return {
            "tells": told,
            # Outside a chat, "how do I" is as well answered by a manual that says "you".
            "same voice": [
                (own if self.turns[n] else voices[n] * _IN_A_DOCUMENT) * query.personal for n, own in enumerate(told)
            ],
            "opens a thread": [is_turn / (1 + depth / 3) for depth, is_turn in zip(depths, self.turns, strict=True)],
        }


def _cues(passage: Passage) -> tuple[bool, frozenset[str]]:
    """Whether a passage's source is plainly a turn, and the words of its title line."""
    source = passage.document.source
    title = source.text[: source.text.find("\n", 0, 160) + 1]
    return plain(source.kind) in _CHAT_KINDS or _SPEAKER.match(source.text) is not None, frozenset(title.split())


def _in_one_chat(before: tuple[bool, frozenset[str]], after: tuple[bool, frozenset[str]]) -> bool:
    shared = before[1] & after[1]
    if len(shared) >= max(2, _SAME_TITLE * max(len(before[1]), len(after[1]))):
        return any(word[0].isdigit() for word in shared)
    return before[0] and after[0]


def _voice(text: str) -> float:
    """Near 1 for a speaker who tells of themselves, near 0 for one who talks to or about others."""
    text = f" {text}"
    own = sum([text.count(word) for word in FIRST_PERSON])
    return own / (own + 2 * text.count(" you") + 1)


def _faded(scores: Sequence[float], joined: Sequence[bool]) -> list[float]:
    """For each place, the sum of the earlier scores in its thread, less the further back they are."""
    sums, carried = [], 0.0
    for score, join in zip(scores, joined, strict=True):
        sums.append(carried if join else 0.0)
        carried = (sums[-1] + score) * _FADE
    return sums


def recency(passages: Sequence[Passage]) -> list[float]:
    """From 0 for the oldest source to 1 for the newest: by a time in the metadata if there is one, else by order."""
    sources = list({each.document.source.id: each.document.source for each in passages}.values())

    def time(number: int) -> tuple[float, str, int]:
        metadata = sources[number].metadata
        stamp = next((metadata[key] for key in _TIME_KEYS if key in metadata), "") if metadata else ""
        return (stamp, "", number) if isinstance(stamp, int | float) else (0, str(stamp), number)

    ranks = {sources[n].id: rank / len(sources) for rank, n in enumerate(sorted(range(len(sources)), key=time))}
    return [ranks[each.document.source.id] for each in passages]
