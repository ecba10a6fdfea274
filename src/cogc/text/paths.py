"""File paths in a text, and the lines that the text points at in them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from cogc.text.strings import word_set

# A name with no folder is a file only with one of these endings; `config.timeout` is not.
_ENDINGS = word_set(
    """c cc cfg cjs conf cpp cs css csv dart erb ex exs go gradle graphql h hpp html ini ipynb java js json jsonl jsx
    kt lock lua md mdx mjs mod php plist png prisma proto ps1 py pyi rb rs rst scala scss sh sql sum svelte svg swift
    tf toml ts tsx txt vue xml yaml yml zig"""
)
_NAMES = frozenset({"Dockerfile", "Makefile", "Gemfile", "Justfile", "Procfile", ".env", ".gitignore"})
# At most this many parts of a path are compared with other paths, which bounds the work on a very deep one.
_DEEPEST = 12
_PRODUCT = re.compile(r"[A-Z][a-z0-9]*+\.js")
_RUN = re.compile(
    # A URL from its `//` on, so that what follows its port or a `%` does not start a path.
    r"(?:(?<=:)//[\w.@~/+:%=?&#-]*+|"
    # A Windows drive.
    r"(?<![A-Za-z0-9_./\\-])[A-Za-z]:(?=\\|/(?!/))|"
    r"[\w.@~$/\\+-]|(?<=[/.-])\*++|\*{1,2}(?=[/.])|(?<=/)(?:\[[\w.]++\]|\(\w++\)|<[\w-]++>)|\{[\w,.-]++\})++"
)
_ENDING = re.compile(r"\.([A-Za-z][A-Za-z0-9]{0,9})(?![A-Za-z0-9_])")
_CHINESE_BEFORE = re.compile(r"^[\u3040-\u9fff]++(?=[A-Za-z.])")
_RANGE = r"(\d++(?:\s?[-–]\s?L?\d++)?(?:,\s?\d++(?:[-–]\d++)?(?![\w ]))*+)"
_LINES_AFTER = re.compile(rf"(?::~?L?|#L){_RANGE}")
_LINES_ALONE = re.compile(rf"(?<![\w/-])(?:~L|L(?=\d\d|\d[-–])|[Ll]ines?:? ~?L?){_RANGE}")
# What may stand before a listed file: a tree's branches, a tick, a diff's header, git's status or a comment's mark.
_LISTED = re.compile(
    r"((?:\+\+\+|---) [ab]/|[\s│├└─|`+\\✅✓✔-]*+(?:(?:[AMD?]{1,2}+|(?:#|//) ?(?:[Ff]ile:)?|modified:|new file:)\s++)?)"
    r"([\w.@\[][^\s#]*+)\s*+(?:#|//|<?-++(?!\w)|←|—|\|)?\s*+(.*)"
)
_WRAPPED_REMARK = re.compile(r"[\s│|]{4,}+(?:#|//)\s*+(.*)")


def references(text: str) -> Iterator[tuple[str, str]]:
    """Each path in order, with the lines written straight after it, as in `file.ts:57`."""
    for run in _RUN.finditer(text):
        is_url = run[0].startswith("//")
        if not is_url and (path := _path_of(run[0], text[run.end() : run.end() + 1])):
            lines = _LINES_AFTER.match(text, run.end())
            yield path, _tidy(lines[1]) if lines else ""


def paths(text: str) -> list[str]:
    """Each file or folder that a text names, once, in order. A URL, `config.timeout` and `Node.js` are not paths."""
    return list(dict.fromkeys(path for path, _ in references(text)))


def line_numbers(text: str) -> str:
    """The first lines that a text points at, in any spelling: `L41-100`, `~L289`, `line 12` or `file.ts:57`."""
    attached = next((lines for _, lines in references(text) if lines), "")
    alone = _LINES_ALONE.search(text)
    return attached or (_tidy(alone[1]) if alone else "")


def longest_forms(found: Iterable[str]) -> dict[str, str]:
    """For each path, the only longer one that ends with it, or else itself: `app.py` gives `src/app.py`."""
    found = list(found)
    owners: dict[str, list[str]] = {}
    for path in sorted(found, key=len, reverse=True):
        if path not in owners:
            parts = path.split("/")
            for start in {0, *range(max(0, len(parts) - _DEEPEST), len(parts))}:
                owners.setdefault("/".join(parts[start:]), []).append(path)
    return {path: owners[path][0] if len(owners[path]) == 1 else path for path in found}


def without_folders(found: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """The references, without each folder that is a prefix of another reference's path."""
    passed = {path[: slash.end()] for path, _ in found for slash in islice(re.finditer("/(?=.)", path), _DEEPEST)}
    return [(path, lines) for path, lines in found if path.removeprefix("./") not in passed]


def listed_files(code: str) -> list[tuple[int, str, str]]:
    """The files that open lines of a code block, as in a folder tree or a diffstat: line from 0, path and remark."""
    files: list[tuple[int, str, str]] = []
    folders: list[tuple[int, str]] = []
    remarked = -2
    for number, line in enumerate(code.split("\n")):
        if remarked == number - 1 and (more := _WRAPPED_REMARK.fullmatch(line)):
            files[-1], remarked = (*files[-1][:2], f"{files[-1][2]} {more[1].strip()}"), number
        elif match := _LISTED.fullmatch(line):
            depth, name = len(match[1]), match[2].partition(":")[0]
            folders = [folder for folder in folders if folder[0] < depth]
            if name.endswith("/"):
                folders.append((depth, name))
            # In code, `response.json = ...` is not a file.
            elif paths(name) == [name] and not match[3].startswith("="):
                files.append((number, "".join(folder for _, folder in folders) + name, match[3].strip()))
                remarked = number if match[3] else remarked
    return files


def _path_of(run: str, following: str) -> str:
    run = _CHINESE_BEFORE.sub("", run.rstrip(".-")).lstrip("+-")
    if run.rpartition("/")[2] in _NAMES:
        return run
    if run.endswith("/"):
        return run if following in "` ,)\n" and run[0] != "/" and len(run.strip("./~*")) > 1 else ""
    if not (endings := list(_ENDING.finditer(run))):
        return ""
    path = run[: endings[-1].end()]
    if "/" in path or "\\" in path[1:]:
        return run if run.isascii() else path
    is_file = endings[-1][1] in _ENDINGS and endings[-1].start() > 0 and following != "("
    return path if is_file and not _PRODUCT.fullmatch(path) else ""


def _tidy(lines: str) -> str:
    return lines.replace("–", "-").replace("L", "").replace(" ", "")


def file_name(path: str) -> str:
    """The last part of a path, with either kind of slash."""
    return path.replace("\\", "/").rpartition("/")[2]


def is_absolute(path: str) -> bool:
    """Whether a path starts at a root or a drive. It may be from another system than this one."""
    return path.startswith("/") or path[1:3] in (":\\", ":/")
