"""Which live entries bear on a query. The index finds a bounded pool, and only the pool is ranked."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from cogc.compiler.plugins import LEXICAL, Ranker
from cogc.memory.entries import Entry
from cogc.memory.log import LONGEST_TERM, Log, search_terms
from cogc.text.bm25 import Index, rarity, scaled
from cogc.text.words import terms

_MOST_TERMS = 100
# Query expansion: the rare words of this many best matches are searched for too. That finds entries on the same subject
# which share no word with the query.
_BEST_MATCHES = 10
# A word is rare if at most `_RARE_SHARE` of the entries have it, and at most `_MOST_HOLDERS` of them.
_RARE_SHARE, _MOST_HOLDERS = 0.05, 200
# A non-lexical ranker cannot use the index, so it also ranks this many of each log's highest-priority entries.
_UNINDEXED_POOL = 4000
_SMALLEST_POOL = 100
_LONGEST_CHAIN = 100


class Found(msgspec.Struct, frozen=True):
    """An entry with two scores from 0 to 1: `match` for the query, and `expanded` for the terms of query expansion."""

    entry: Entry
    match: float = 0.0
    expanded: float = 0.0


def search(logs: Sequence[Log], query: str, limit: int, ranker: Ranker, history: bool) -> tuple[Entry, ...]:
    """The best matches. With no query, each log's highest-priority entries, or with `history` its newest."""
    with logs[0].store.transaction():
        if not query.strip():
            listed = [entry for log in logs for entry in (log.all()[::-1] if history else log.foremost(limit))]
            return tuple(entry for entry in listed if entry.text)[:limit]
        finder = Search(logs, query, max(limit, _SMALLEST_POOL))
        finder.widen(ranker)
    found = [each.entry for each in finder.ranked(ranker) if each.match > 0]
    return tuple(found + (list(finder.history.values()) if history else []))[:limit]


class Search:
    """One query over several logs, which are ranked as if they were one."""

    def __init__(self, logs: Sequence[Log], query: str, limit: int) -> None:
        self.logs, self.query, self.limit = logs, query, limit
        self.size = sum(log.size() for log in logs)
        self.asked = dict.fromkeys(_asked(query), 1.0)
        self.entries: dict[str, Entry] = {}
        self.history: dict[str, Entry] = {}
        self.expanded: dict[str, float] = {}
        self.matches = self._scores(self.asked)

    def add(self, entries: Iterable[Entry]) -> None:
        self.entries |= {entry.id: entry for entry in entries}

    def widen(self, ranker: Ranker) -> None:
        """Fetch the entries that the query's own words would miss."""
        if ranker is not LEXICAL and self.query.strip():
            self.add(entry for log in self.logs for entry in log.foremost(_UNINDEXED_POOL))
            return
        added: dict[str, float] = {}
        for best in sorted(self.matches, key=lambda name: -self.matches[name])[:_BEST_MATCHES]:
            for term in dict.fromkeys(search_terms(self.entries[best].text)):
                if term not in self.asked and (term in added or len(added) < _MOST_TERMS):
                    added[term] = added.get(term, 0.0) + self.matches[best]
        self.expanded = self._scores(added, commonest=min(max(2, int(_RARE_SHARE * self.size)), _MOST_HOLDERS))

    def ranked(self, ranker: Ranker) -> list[Found]:
        """The fetched entries, best first. This reads no store, so a slow ranker can run outside the transaction."""
        entries, matches = list(self.entries.values()), self.matches
        if ranker is not LEXICAL and self.query.strip():
            matches = dict(zip(self.entries, ranker.rank(self.query, [entry.text for entry in entries]), strict=True))
        found = [Found(entry, matches.get(entry.id, 0.0), self.expanded.get(entry.id, 0.0)) for entry in entries]
        return sorted(found, key=lambda each: (-each.match, -each.expanded, -each.entry.depth, each.entry.id))

    def _scores(self, weights: Mapping[str, float], commonest: int | None = None) -> dict[str, float]:
        """BM25 of the entries that the index finds, with each term's rarity taken from the whole logs."""
        holders = [log.holders(list(weights), commonest) for log in self.logs]
        totals = sum(map(Counter, holders), Counter[str]())
        weights = {term: weights[term] * rarity(count, self.size) for term, count in totals.items()}
        hits = [
            (log, entry)
            for log, held in zip(self.logs, holders, strict=True)
            for entry in log.matching(weights, held, self.limit)
        ]
        counts = [Counter(term for term in search_terms(entry.text) if term in weights) for _, entry in hits]
        scores = scaled(Index(entry.text for _, entry in hits).scores(counts, weights))
        best: dict[str, float] = {}
        for (log, entry), score in zip(hits, scores, strict=True):
            if entry.state == "superseded" and commonest is None:
                self.history[entry.id] = entry
            if live := latest(log, entry):
                self.entries[live.id] = live
                best[live.id] = max(score, best.get(live.id, 0.0))
        return best


def _asked(query: str) -> list[str]:
    """The query's terms. Of a long message only the two ends count, since the request is at one of them."""
    found = list(dict.fromkeys(term[:LONGEST_TERM] for term in terms(query)))
    if len(found) > _MOST_TERMS:
        found = found[: _MOST_TERMS // 2] + found[-_MOST_TERMS // 2 :]
    return found


def latest(log: Log, entry: Entry | None) -> Entry | None:
    """Follow `superseded_by` to the live entry, so that a match on "I live in Porto" finds "I moved to Graz"."""
    for _ in range(_LONGEST_CHAIN):
        if entry is None or entry.state == "live":
            return entry
        entry = log.get(entry.superseded_by) if entry.state == "superseded" else None
    return None
