"""Files and folders as sources, in an order that is the same on every machine."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from cogc.compiler.sources import Source
from cogc.errors import InputError
from cogc.inputs.files import decode, is_binary, place_of, read_bytes, read_text
from cogc.settings import Limits

_HOUSEKEEPING = frozenset({".git", ".hg", ".svn", ".gitignore"})
# Each ignore file's folder and patterns, outermost first.
_Rules = tuple[tuple[Path, GitIgnoreSpec], ...]
_Warn = Callable[[str], None]


def read_sources(paths: Iterable[str], limits: Limits, warn: _Warn) -> list[Source]:
    """A source for each text file, once, with its path as its id. `warn` hears of each file that is skipped."""
    sources: dict[str, Source] = {}
    for given in paths:
        for path in walk(Path(given), limits, warn) if given != "-" and os.path.isdir(given) else [given]:
            if (real := os.path.realpath(path)) in sources:
                continue
            if is_binary(data := read_bytes(path, limits, sample_binary=True)):
                warn(f"skipped {place_of(path)}: it is not text")
                continue
            sources[real] = Source(
                place_of(path), decode(data), metadata={} if path == "-" else {"path": place_of(path)}
            )
            if len(sources) > limits.sources:
                raise InputError(f"{given} makes over {limits.sources:,} sources; name fewer, or raise limits.sources")
    return list(sources.values())


def inside(folder: Path, path: str) -> Path:
    """A model's path within a real folder, its links and `..` resolved. Outside, the answer never tells what exists."""
    if "\0" in path or not path.strip():
        raise InputError(f"{path!r} is not a path; give one within {folder}")
    real = Path(os.path.realpath(folder / path))
    if not real.is_relative_to(folder):
        raise InputError(f"{path} leads outside {folder}; only what is within that folder can be read")
    # Reading anything else, such as a named pipe, could take for ever.
    if not (os.path.isfile(real) or os.path.isdir(real)):
        raise InputError(f"{path} is not a file or folder in {folder}")
    return real


def walk(top: Path, limits: Limits, warn: _Warn) -> Iterator[str]:
    """The files under a folder that git would not ignore. Links are not followed: they may loop, or lead outside."""
    real_top = top.resolve()
    pending = [(real_top, _rules_above(real_top, limits))]
    while pending:
        path, rules = pending.pop()
        shown = top / path.relative_to(real_top)
        if path.is_symlink():
            warn(f"skipped {shown}: it is a link; name it to have it read")
        elif not os.access(path, os.R_OK | os.X_OK if path.is_dir() else os.R_OK):
            warn(f"skipped {shown}: no permission to read it")
        elif path.is_dir():
            rules += _read_rules(path, ".gitignore", limits)
            inside = sorted(path.iterdir(), key=lambda child: child.name, reverse=True)
            pending += [(child, rules) for child in inside if not _ignored(child, rules)]
        elif path.is_file():
            yield "./-" if str(shown) == "-" else str(shown)
        else:
            warn(f"skipped {shown}: it is not a regular file")


def _rules_above(folder: Path, limits: Limits) -> _Rules:
    """What the enclosing repository ignores. A folder that it ignores whole is read all the same, as it was named."""
    root = next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)
    if root is None:
        return ()
    rules = _read_rules(root, ".git/info/exclude", limits)
    for parent in reversed(folder.parents):
        if parent.is_relative_to(root):
            rules += _read_rules(parent, ".gitignore", limits)
    return () if folder != root and _ignored(folder, rules) else rules


def _read_rules(folder: Path, name: str, limits: Limits) -> _Rules:
    if not (folder / name).is_file():
        return ()
    lines = read_text(folder / name, limits).splitlines()
    return ((folder, GitIgnoreSpec.from_lines(filter(_is_pattern, lines))),)


def _is_pattern(line: str) -> bool:
    """Git passes over a line that it cannot parse."""
    try:
        return bool(GitIgnoreSpec.from_lines([line]))
    except ValueError:
        return False


def _ignored(path: Path, rules: _Rules) -> bool:
    """The innermost ignore file that speaks of a path decides."""
    if path.name in _HOUSEKEEPING:
        return True
    slash = "/" if path.is_dir() else ""
    verdicts = (spec.check_file(path.relative_to(base).as_posix() + slash).include for base, spec in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)
