"""What a task says about where the code is: its terms, the names and paths in it, and the kinds of file it asks for."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from cogc.compiler.repository.index import Repository, identifiers, is_compound
from cogc.text.paths import line_numbers, paths
from cogc.text.words import STOP_WORDS, stems

# What an issue form or a bug report adds around its author's words.
_COMMENT = re.compile(r"<!--(?:[^-]++|-(?!->))*+(?:-->|\Z)")
_BOILERPLATE = re.compile(
    r"""[-*]\ \[[ xX]\]\ .*+                                  # a checklist item
    | \#{1,6}\ [A-Za-z ?:/()]{1,40}+ | \*\*[A-Za-z ?:/()]{1,40}+\*\*:?  # a heading of plain words
    | [-*"]?+\ ?+[\w.-]++"?+[ :=@]++"?+v?\d++\.\d\S*+(?:\ ++\S++){0,2}+  # a package and its version
    | `{3,}+\w*+                                              # a fence""",
    re.VERBOSE,
)
# A link into a repository's files, up to the file's path. Any other link says nothing about the code.
_LINK = re.compile(r"https?://(?:[^\s/]++/){3}(?:-/)?blob/[^\s/]++/|https?://[^\s#)>`'\"]++")
_NAME = re.compile(r"(?<!\w)[^\W\d]\w*+")
_DOTTED = re.compile(r"(?<![\w./\\:])\w++(?:(?:\.|::)\w++)++")
_WORD = re.compile(r"[A-Za-z]++")
_PHRASE_WORDS = 4
# How sure it is that a word names something in the code, if it is not written as code.
_PLAIN, _CAPITALISED = 0.25, 0.5
_LONGEST_TITLE = 200
# The nouns for each role of a file, as `readers.code.roles` names them.
_NOUNS = {
    "test": r"tests?|specs?|test (?:suite|case)s?",
    "docs": r"docs?|documentation|readme|changelog|manual|guide|tutorial",
    "config": r"ci|workflows?|config(?:uration)? files?|dockerfile|makefile|dependenc(?:y|ies)",
    "example": r"examples?|benchmarks?",
    "vendored": r"vendored \w++",
    "generated": r"generated (?:code|files?)|lock ?files?",
}
# "Add a test for retries" asks for tests, and "crash when collecting tests" does not.
_VERBS = r"add|write|update|fix|improve|extend|rewrite|remove|bump|upgrade|which|flaky|failing|according to"
_ASKS = {
    role: re.compile(
        rf"(?i)\b(?:{_VERBS}) (?:(?!(?:in|on|when|for|with|of)\b)[\w'-]++ ){{0,3}}(?:{nouns})\b|^(?:{nouns})[:(]"
    )
    for role, nouns in _NOUNS.items()
}
# A question, or a request to describe something, is as well answered by a manual as by code.
_EXPLAINS = re.compile(r"(?i)^(?:how|what|document|explain|describe|summari[sz]e)\b")


class Mention(NamedTuple):
    """A path in the task. In a stack frame it has a line's number, else 0, and a function's name stands beside it."""

    parts: tuple[str, ...]
    line: int
    names: frozenset[str]


class Clues:
    """The clues in a task. Lines that it has from one of the repository's issue templates are passed over.

    The title is the task's first line, which says what it is about. The rest may be a long report.
    """

    def __init__(self, task: str, templates: Iterable[str], repository: Repository) -> None:
        given = {_bare(line) for template in templates for line in template.splitlines()}
        every = [line.strip() for line in _LINK.sub(" ", _COMMENT.sub("\n", task)).splitlines() if line.strip()]
        own = [line for line in every if _bare(line) not in given and not _BOILERPLATE.fullmatch(line)]
        # A task that is nothing but a checklist is not boilerplate.
        lines = list(dict.fromkeys(own if 2 * len(own) > len(every) or len(own) > 1 else every))
        self.text, self.title = "\n".join(lines), "".join(lines[:1])[:_LONGEST_TITLE]
        self.is_report = self.text != self.title
        self.terms, self.title_terms = _weighted_terms(self.text, repository), _weighted_terms(self.title, repository)
        # For each identifier, how sure it is, from 0 to 1, that the task means it as a name.
        self.names, self.title_names = _names(self.text), _names(self.title)
        self.mentions = [_mention(path, line) for line in lines for path in paths(line)]
        # The parts of each dotted name, which may be a module's.
        self.modules, self.title_modules = _dotted(self.text), _dotted(self.title)
        self.title_paths = [_mention(path, self.title) for path in paths(self.title)]
        # Of the names in the title that have no dot, those written as code, and those beside the word "module".
        alone = _DOTTED.sub(" ", self.title)
        self.lone_names = [name for name, sure in _names(alone).items() if sure == 1]
        self.called_modules = [
            a if b == "module" else b for a, b in pairwise(_NAME.findall(alone)) if "module" in (a, b)
        ]
        self.phrases = {phrase for line in lines for phrase in phrases(line)}
        # The roles of the files that it asks for, beside source code.
        self.roles = {role for role, pattern in _ASKS.items() if pattern.search(self.title)}
        if _EXPLAINS.match(self.title):
            self.roles.add("docs")


def phrases(text: str) -> Iterator[tuple[str, ...]]:
    """Every few words in a row. One that a task shares with some code is a quoted line or message."""
    found = _WORD.findall(text)
    return zip(*(found[n:] for n in range(_PHRASE_WORDS)), strict=False)


def _bare(line: str) -> str:
    """A line of a template without its markup, or without its key if the template is a form in YAML."""
    return line.strip().removeprefix("- ").removeprefix("label:").strip(" #*\"'")


def _weighted_terms(text: str, repository: Repository) -> dict[str, float]:
    """A term counts for more when it is repeated. Two words in a row may be one name in the code."""
    found = [word.lower() for word in _WORD.findall(text)]
    pairs = ("".join(stems([one, other])) for one, other in pairwise(found) if STOP_WORDS.isdisjoint((one, other)))
    counts = Counter(pairs) | repository.terms(text)
    return {term: count / (count + 2) for term, count in counts.items()}


def _names(text: str) -> dict[str, float]:
    names: dict[str, float] = {}
    for match in _NAME.finditer(text):
        name, before, after = match[0], text[match.start() - 1 : match.start()], text[match.end() : match.end() + 2]
        is_code = before in ("`", ".", "@") or after[:1] in ("(", "`") or (after[:1] == "." and after[1:].isalpha())
        if len(name) > 1 and (is_code or name.lower() not in STOP_WORDS):
            sure = 1.0 if is_code or is_compound(name) else _CAPITALISED if name[0].isupper() else _PLAIN
            names[name] = max(sure, names.get(name, 0.0))
    return names


def _dotted(text: str) -> list[list[str]]:
    return [name.replace("::", ".").split(".") for name in dict.fromkeys(_DOTTED.findall(text))]


def _mention(path: str, line: str) -> Mention:
    number = re.match(r"\d{1,9}", line_numbers(path + line.partition(path)[2]))
    parts = tuple(part for part in path.replace("\\", "/").split("/") if part not in ("", "."))
    return Mention(parts, int(number[0]) if number else 0, frozenset(identifiers(line.replace(path, " "))))
