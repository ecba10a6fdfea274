"""How likely each file of a repository is to be one that the task must change. It reads the index, not the files."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from cogc.compiler.classify import Document
from cogc.compiler.repository.clues import Clues, Mention
from cogc.compiler.repository.index import Repository, Vocabulary
from cogc.readers.code.roles import Role
from cogc.text.bm25 import bm25, rarity, scaled

Signals = dict[str, Sequence[float]]

# What a signal of 1 adds to the logarithm of a file's chance.
WEIGHTS = {
    # Ties to the task.
    "match": 2.75,
    "title match": 2.5,
    "path match": 3.0,
    "path is named": 2.25,
    "module is named": 0.5,
    "defines a name": 2.0,
    # Ties to the likeliest files.
    "changes with a seed": 0.4,
    "changes with a matching test": 2.5,
    # Leanings, which only order the files that have a tie.
    "changed lately": 1.1,
    "similar commits": 0.8,
    "role": 1.0,
}
# What a role counts against a file, unless the task asks for that role or names the file.
_ROLES: dict[Role, float] = {
    "source": 0,
    "docs": -4,
    "config": -4,
    "example": -5,
    "test": -5.5,
    "vendored": -7,
    "generated": -7,
}
_SEEDS = 3
# A commit counts for a third as much after this many more.
_LATELY = 30
# A commit that changed more files than this was a sweep, and says nothing about any of them.
_WIDEST_COMMIT = 20
# A file with one of these names is the module that its folder names.
_FOLDER_MODULES = frozenset({"__init__", "index", "mod"})


@dataclass(frozen=True, eq=False)
class File:
    document: Document
    # From the top of the repository.
    path: str
    role: Role
    vocabulary: Vocabulary

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def stem(self) -> str:
        """The name that other files import it by."""
        return self.module[-1]

    @property
    def module(self) -> tuple[str, ...]:
        *folders, name = self.path.split("/")
        stem = name.rpartition(".")[0] or name
        return (*folders,) if stem in _FOLDER_MODULES and folders else (*folders, stem)


class Paths:
    """Finds files by the end of a path, since a stack frame or an import starts somewhere else than the repository."""

    def __init__(self, paths: Iterable[Sequence[str]]) -> None:
        self._ending: dict[tuple[str, ...], list[int]] = {}
        for number, parts in enumerate(paths):
            for start in range(len(parts)):
                self._ending.setdefault(tuple(parts[start:]), []).append(number)

    def find(self, parts: tuple[str, ...], fewest: int = 1) -> list[int]:
        """The files that share the longest ending with a path, if that has at least the fewest parts."""
        endings = (parts[start:] for start in range(max(0, len(parts) - 12), len(parts) - fewest + 1))
        return next((self._ending[ending] for ending in endings if ending in self._ending), [])

    def find_module(self, parts: tuple[str, ...], fewest: int) -> list[int]:
        """The same for a dotted name, whose last parts may be a class and a method."""
        return next((found for cut in range(3) if (found := self.find(parts[: len(parts) - cut], fewest))), [])


@dataclass(frozen=True)
class FileRanking:
    # From 0, for a file with no tie to the task, to 1 for the likeliest.
    chances: list[float]
    # Inverse document frequency of each of the task's terms that some file has.
    rarities: dict[str, float]
    # How many files have each of those terms.
    holders: Counter[str]
    # The places where the task names each file.
    mentions: dict[int, list[Mention]]
    # What each file's role counts against it.
    roles: Sequence[float]


def rank_files(files: Sequence[File], clues: Clues, repository: Repository, *, any_role: bool = False) -> FileRanking:
    counts = [found_terms(each.vocabulary.counts, clues.terms) for each in files]
    rarities = rarities_in(counts)
    lengths = [each.vocabulary.length for each in files]
    modules = Paths(each.module for each in files)
    mentions, named = _mentions(files, clues)
    ties: Signals = {
        "match": matches(counts, lengths, clues.terms, rarities),
        "title match": matches(counts, lengths, clues.title_terms, rarities),
        "path is named": named,
        "module is named": _shared((modules.find_module(parts, 2) for parts in clues.modules), len(files)),
        "defines a name": _defining(files, clues.names),
        "path match": _path_matches(files, clues, repository),
    }
    if matched := any(map(any, ties.values())):
        # A file that the caller gave by name is as good as one that the task names.
        ties["path is named"] = named = [
            max(share, each.path in repository.named) for each, share in zip(files, named, strict=True)
        ]
    roles = [
        0 if any_role or each.role in clues.roles else _ROLES[each.role] * (1 - share)
        for each, share in zip(files, named, strict=True)
    ]
    history = _History(files, repository)
    leanings = history.signals(clues) | {"role": roles}
    if matched:
        ties |= _links(files, combine(ties | leanings, WEIGHTS), ties["match"], history)
    tied = map(any, zip(*ties.values(), strict=True))
    chances = [
        chance if is_tied else 0.0 for chance, is_tied in zip(combine(ties | leanings, WEIGHTS), tied, strict=True)
    ]
    holders = Counter(term for found in counts for term in found)
    return FileRanking(scaled(chances), rarities, holders, mentions, roles)


def _links(files: Sequence[File], chances: Sequence[float], match: Sequence[float], history: "_History") -> Signals:
    """Ties to the seeds, which are the likeliest files, and to the tests that match best."""
    seeds = {n: chances[n] for n in heapq.nlargest(_SEEDS, range(len(files)), key=chances.__getitem__)}
    tests = heapq.nlargest(_SEEDS, (n for n, each in enumerate(files) if each.role == "test"), key=match.__getitem__)
    return {
        "changes with a seed": history.with_seeds(seeds),
        "changes with a matching test": history.with_seeds({n: match[n] ** 2 for n in tests}),
    }


def combine(signals: Signals, weights: Mapping[str, float]) -> list[float]:
    """The signals' weighted sum as an exponent, so that the best row comes to 1."""
    columns = ([weights[name] * value for value in values] for name, values in signals.items())
    totals = list(map(sum, zip(*columns, strict=True)))
    best = max(totals, default=0.0)
    return [math.exp(total - best) for total in totals]


def found_terms(counts: Mapping[str, int], wanted: Mapping[str, float]) -> dict[str, int]:
    # Sorted, since the order of a sum shows in its last digits.
    return {term: counts[term] for term in sorted(counts.keys() & wanted.keys())}


def rarities_in(counts: Sequence[Mapping[str, int]]) -> dict[str, float]:
    holders = Counter(term for found in counts for term in found)
    return {term: rarity(number, len(counts)) for term, number in holders.items()}


def matches(
    counts: Sequence[Mapping[str, int]],
    lengths: Sequence[int],
    terms: Mapping[str, float],
    rarities: Mapping[str, float],
) -> list[float]:
    return scaled(bm25(counts, lengths, {term: weight * rarities.get(term, 0.0) for term, weight in terms.items()}))


def _path_matches(files: Sequence[File], clues: Clues, repository: Repository) -> list[float]:
    # A file's own name counts twice.
    terms = [repository.terms(" ".join([*each.module, each.module[-1]])) for each in files]
    counts, lengths = [found_terms(each, clues.terms) for each in terms], [each.total() for each in terms]
    return matches(counts, lengths, clues.terms, rarities_in(counts))


def _mentions(files: Sequence[File], clues: Clues) -> tuple[dict[int, list[Mention]], list[float]]:
    paths = Paths(each.path.split("/") for each in files)
    meant = [paths.find(mention.parts) for mention in clues.mentions]
    mentions: dict[int, list[Mention]] = {}
    for mention, numbers in zip(clues.mentions, meant, strict=True):
        for number in numbers:
            mentions.setdefault(number, []).append(mention)
    # Of the many files in a stack trace, each is less likely than one that is named alone.
    alone = max(1, len({tuple(numbers) for numbers in meant if numbers})) ** -0.5
    return mentions, [alone * share for share in _shared(meant, len(files))]


def _shared(groups: Iterable[Sequence[int]], count: int) -> list[float]:
    """For each file, its best share of a clue, when a clue is shared among all the files that it could mean."""
    shares = [0.0] * count
    for numbers in groups:
        for number in numbers:
            shares[number] = max(shares[number], 1 / len(numbers))
    return shares


def _defining(files: Sequence[File], names: Mapping[str, float]) -> list[float]:
    defined = [sorted(each.vocabulary.names.intersection(names)) for each in files]
    definers = Counter(name for found in defined for name in found)
    sums = [sum(names[name] / definers[name] for name in found) for found in defined]
    return [total / (total + 0.5) for total in sums]


class _History:
    """The recent commits, as the numbers of the files that each changed."""

    def __init__(self, files: Sequence[File], repository: Repository) -> None:
        number = {name: n for n, each in enumerate(files) for name in each.document.ids}
        self.count, self.repository = len(files), repository
        self.commits = [
            (commit.subject, changed)
            for commit in repository.commits
            if len(commit.changed) <= _WIDEST_COMMIT and (changed := [number[n] for n in commit.changed if n in number])
        ]
        self.changes = Counter(n for _, changed in self.commits for n in changed)

    def signals(self, clues: Clues) -> Signals:
        terms = [self.repository.terms(subject) for subject, _ in self.commits]
        counts = [found_terms(each, clues.title_terms) for each in terms]
        alike = matches(counts, [each.total() for each in terms], clues.title_terms, rarities_in(counts))
        similar, lately = [0.0] * self.count, [0.0] * self.count
        for age, ((_, changed), score) in enumerate(zip(self.commits, alike, strict=True)):
            for number in changed:
                lately[number] += math.exp(-age / _LATELY)
                similar[number] = max(similar[number], score**2)
        return {
            "changed lately": [math.log(1 + each) for each in lately],
            "similar commits": similar,
        }

    def with_seeds(self, seeds: Mapping[int, float]) -> list[float]:
        """For each file, how often it changed together with a seed, as a share of both their changes."""
        links = [0.0] * self.count
        for seed, chance in seeds.items():
            together = Counter(n for _, changed in self.commits if seed in changed for n in changed)
            for number, times in together.items():
                share = times / math.sqrt((1 + self.changes[seed]) * (1 + self.changes[number]))
                links[number] = max(links[number], chance * share)
        return links
