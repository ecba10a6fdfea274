"""How likely each file of a repository is to be one that the task must change. It reads the index, not the files."""

import heapq
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from cogc.compiler.relevance.weights import Signals, weighted_sums
from cogc.compiler.repository.clues import Clues, Mention
from cogc.compiler.repository.index import Repository, Vocabulary
from cogc.compiler.sources import Document
from cogc.readers.code.recognise import is_program
from cogc.readers.code.roles import Role
from cogc.text.bm25 import bm25, rarities, scaled

# What a signal of 1 adds to the logarithm of a file's chance.
WEIGHTS = {
    # Ties to the task.
    "match": 2.75,
    "title match": 2.5,
    "path match": 3.0,
    "path is named": 2.25,
    "module is named": 0.5,
    "defines a name": 2.0,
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
_MATCHING_TESTS = 3
# A commit counts for a third as much after this many more.
_LATELY = 30
# A commit that changed more files than this was a sweep, and says nothing about any of them.
_WIDEST_COMMIT = 20
# A file with one of these names is the module that its folder names.
_FOLDER_MODULES = frozenset({"__init__", "index", "mod"})


@dataclass(frozen=True, eq=False)
class File:
    document: Document
    # As the source gives it, so it may include folders above the repository.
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


class Field:
    """One text of each row, such as each file's path, as its counts of the task's terms."""

    def __init__(self, rows: Sequence[Mapping[str, int]], clues: Clues) -> None:
        # Sorted, since the order of a sum shows in its last digits.
        self.counts = [{term: row[term] for term in sorted(row.keys() & clues.terms.keys())} for row in rows]
        self.rarities = rarities(self.counts)
        self._lengths = [sum(row.values()) for row in rows]

    def match(self, terms: Mapping[str, float], rarity: Mapping[str, float] | None = None) -> list[float]:
        """BM25 for weighted terms, from 0 to 1. A term's rarity is that among these rows, unless another is given."""
        weights = {term: weight * (rarity or self.rarities).get(term, 0.0) for term, weight in terms.items()}
        return scaled(bm25(self.counts, self._lengths, weights))


@dataclass(frozen=True)
class FileRanking:
    # From 0, for a file with no tie to the task, to 1 for the likeliest.
    chances: Sequence[float]
    # What each file's role counts against it.
    roles: Sequence[float]
    # For each of the task's terms that some file has, its inverse document frequency, and how many files have it.
    rarities: Mapping[str, float] = field(default_factory=dict)
    holders: Counter[str] = field(default_factory=Counter)
    # The places where the task names each file.
    mentions: Mapping[int, list[Mention]] = field(default_factory=dict)
    # The files that the task's first line names by a module's name, or by a path with no line number.
    subjects: Sequence[int] = ()


def rank_files(files: Sequence[File], clues: Clues, repository: Repository, *, any_role: bool) -> FileRanking:
    content = Field([each.vocabulary.counts for each in files], clues)
    # A file's own name counts twice.
    path = Field([repository.terms(" ".join([*each.module, each.stem])) for each in files], clues)
    mentions, named = _mentions(files, clues)
    meant = _subjects(files, clues)
    for numbers in meant:
        for number in numbers:
            named[number] = max(named[number], 1 / len(numbers) / math.sqrt(len(meant)))
    match = content.match(clues.terms)
    with_tests, leanings = _history(files, match, clues, repository)
    ties: Signals = {
        "match": match,
        "title match": content.match(clues.title_terms),
        "path match": path.match(clues.terms),
        "path is named": named,
        "module is named": _modules(files, clues),
        "defines a name": _defining(files, clues.names),
        "changes with a matching test": with_tests,
    }
    if any(map(any, ties.values())):
        # A file that the caller gave by name is as good as one that the task names.
        named[:] = [1.0 if each.path in repository.named else share for each, share in zip(files, named, strict=True)]
    leanings["role"] = roles = [
        0 if any_role or each.role in clues.roles else _ROLES[each.role] * (1 - share)
        for each, share in zip(files, named, strict=True)
    ]
    rows = zip(combine(ties | leanings, WEIGHTS), *ties.values(), strict=True)
    chances = scaled([chance if any(own) else 0.0 for chance, *own in rows])
    holders = Counter(term for found in content.counts for term in found)
    subjects = dict.fromkeys(max(numbers, key=chances.__getitem__) for numbers in meant)
    return FileRanking(chances, roles, content.rarities, holders, mentions, list(subjects))


def combine(signals: Signals, weights: Mapping[str, float]) -> list[float]:
    """The signals' weighted sum as an exponent, so that the best row comes to 1."""
    totals = weighted_sums(signals, weights)
    best = max(totals, default=0.0)
    return [math.exp(total - best) for total in totals]


def find_files(files: Sequence[File], paths: Sequence[Sequence[str]]) -> list[list[int]]:
    """For each path, the files that share the longest ending with it. A stack frame starts elsewhere than they do."""
    return _by_ending([tuple(each.path.split("/")) for each in files], paths, fewest=1)


def _by_ending(known: Sequence[tuple[str, ...]], paths: Sequence[Sequence[str]], fewest: int) -> list[list[int]]:
    """For each path, the known ones that share the longest ending with it: all of it, or at least `fewest` parts."""
    ending: dict[tuple[str, ...], list[int]] = {}
    for number, parts in enumerate(known if paths else ()):
        for start in range(len(parts)):
            ending.setdefault(parts[start:], []).append(number)
    deepest = max([fewest, *map(len, ending)])
    endings = ([tuple(path[-depth:]) for depth in range(deepest, fewest - 1, -1)] for path in paths)
    return [next((ending[each] for each in own if each in ending), []) for own in endings]


def _mentions(files: Sequence[File], clues: Clues) -> tuple[dict[int, list[Mention]], list[float]]:
    """The places where the task names each file, and each file's share of a path that could mean several."""
    meant = find_files(files, [each.parts for each in clues.mentions])
    # Of the many files in a stack trace, each is less likely than one that is named alone.
    alone = max(1, len({tuple(numbers) for numbers in meant if numbers})) ** -0.5
    mentions: dict[int, list[Mention]] = {}
    shares = [0.0] * len(files)
    for mention, numbers in zip(clues.mentions, meant, strict=True):
        for number in numbers:
            mentions.setdefault(number, []).append(mention)
            shares[number] = max(shares[number], alone / len(numbers))
    return mentions, shares


def _subjects(files: Sequence[File], clues: Clues) -> list[list[int]]:
    """For each path without a line and each module's name in the title, the source code that it could mean.

    A lone name means no module if some file defines it, or passes it as an argument. Nor does one that most files have,
    which is the project's own name.
    """
    stems = {each.stem for each in files}
    lone = [
        name
        for name in clues.lone_names
        if name in stems and not any(name in each.vocabulary.names for each in files)
        if not any(f"{name}=" in each.document.text for each in files)
        if 2 * sum(name in each.path or name in each.document.text for each in files) <= len(files)
    ]
    modules = [*clues.title_modules, *([name] for name in dict.fromkeys([*clues.called_modules, *lone]))]
    found = find_files(files, [each.parts for each in clues.title_paths if not each.line])
    found += _by_ending([each.module for each in files], modules, fewest=2)
    return [code for numbers in found if (code := [n for n in numbers if is_program(files[n].path)])]


def _modules(files: Sequence[File], clues: Clues) -> list[float]:
    """Whether a dotted name means each file: by its last two parts in a row that are a file's folder and name."""
    endings = [each.module[-2:] for each in files]
    known, named = set(endings), set()
    for parts in clues.modules:
        named.update([pair for pair in pairwise(parts) if pair in known][-1:])
    return [ending in named for ending in endings]


def _defining(files: Sequence[File], names: Mapping[str, float]) -> list[float]:
    defined = [sorted(each.vocabulary.names.intersection(names)) for each in files]
    definers = Counter(name for found in defined for name in found)
    sums = [sum(names[name] / definers[name] for name in found) for found in defined]
    return [total / (total + 0.5) for total in sums]


def _history(
    files: Sequence[File], match: Sequence[float], clues: Clues, repository: Repository
) -> tuple[list[float], Signals]:
    """By the recent commits, how often each file changed together with a test that matches, and its leanings."""
    number = {name: n for n, each in enumerate(files) for name in each.document.ids}
    commits = [
        (commit.subject, changed)
        for commit in repository.commits
        if len(commit.changed) <= _WIDEST_COMMIT and (changed := [number[n] for n in commit.changed if n in number])
    ]
    alike = Field([repository.terms(subject) for subject, _ in commits], clues).match(clues.title_terms)
    similar, lately, with_tests = [0.0] * len(files), [0.0] * len(files), [0.0] * len(files)
    for age, (_, changed) in enumerate(commits):
        for n in changed:
            lately[n] += math.exp(-age / _LATELY)
            similar[n] = max(similar[n], alike[age] ** 2)
    changes = Counter(n for _, changed in commits for n in changed)
    tests = (n for n, each in enumerate(files) if each.role == "test")
    for test in heapq.nlargest(_MATCHING_TESTS, tests, key=match.__getitem__):
        for n, times in Counter(n for _, changed in commits if test in changed for n in changed).items():
            share = times / math.sqrt((1 + changes[test]) * (1 + changes[n]))
            with_tests[n] = max(with_tests[n], match[test] ** 2 * share)
    return with_tests, {"changed lately": list(map(math.log1p, lately)), "similar commits": similar}
