"""Files and folders as sources, in an order that is the same on every machine."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from pathspec import GitIgnoreSpec

from cogc.compiler.sources import Source
from cogc.errors import InputError
from cogc.inputs.files import (
    UTF_8,
    decode,
    encoding_note,
    encoding_of,
    is_binary,
    place_of,
    read_bytes,
    read_content,
    read_text,
)
from cogc.inputs.git import ignored_paths, repository_root
from cogc.inputs.office_documents import SCANNED, DocumentError, is_document, read_document_parts
from cogc.inputs.secrets import is_secret_file, mask_secrets
from cogc.settings import Limits
from cogc.text.secrets import REDACTED

_HOUSEKEEPING = frozenset({".git", ".hg", ".svn", ".gitignore"})

# Why a file is skipped: said of one file, and said of several.
Reason = tuple[str, str]
Skip = Callable[[str, Reason], None]
_SCAN = "it is a scan; run OCR on it first", "they are scans; run OCR on them first"
_BINARY = "it is not text", "they are not text"
_SECRET = "it may hold secrets; name it to have it read", "they may hold secrets; name one to have it read"
_SECRET_FROM_MODEL = "it may hold secrets", "they may hold secrets"
_NESTED = "it is a repository of its own; name it to have it read", "they are repositories; name one to have it read"
_LINK = "it is a link; name it to have it read", "they are links; name one to have it read"
_FORBIDDEN = "no permission to read it", "no permission to read them"
_SPECIAL = "it is not a regular file", "they are not regular files"
_MOST_NAMED = 3


class Globs:
    """The `--include` and `--exclude` patterns, which are written as in a `.gitignore` file."""

    def __init__(self, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        if bad := [each for each in (*include, *exclude) if not (each.strip() and _is_pattern(each))]:
            raise InputError(f"{bad[0]!r} is not a pattern; write it as in .gitignore, such as *.py or src/")
        self._include, self._exclude = (
            GitIgnoreSpec.from_lines(each.removeprefix("./") for each in globs) if globs else None
            for globs in (include, exclude)
        )

    def admit(self, *spellings: str) -> bool:
        """Whether to read a path, in any of its spellings. A folder ends with a slash, and only `exclude` stops it."""
        if self._exclude and any(map(self._exclude.match_file, spellings)):
            return False
        return not self._include or spellings[0].endswith("/") or any(map(self._include.match_file, spellings))


def read_sources(
    paths: Iterable[str],
    limits: Limits,
    warn: Callable[[str], None],
    *,
    globs: Globs | None = None,
    encoding: str | None = None,
    note: Callable[[str], None] | None = None,
    named_by_model: bool = False,
) -> list[Source]:
    """A source for each text file, once, with its path as its id, and one for each page, sheet or slide of a document.

    Only a file that a person named is read with its secrets. In any other they are masked, or the file is skipped.
    `warn` is called once for each reason to skip files. `note`, by default `warn`, reports encodings and masked
    secrets.
    """
    paths, note = list(paths), note or warn
    named = {os.path.realpath(path).replace(os.sep, "/") for path in paths}
    sources: list[Source] = []
    skipped: dict[Reason, list[str]] = {}
    encoded: dict[str, list[str]] = {}
    masks: dict[str, int] = {}

    def skip(path: str, reason: Reason) -> None:
        skipped.setdefault(reason, []).append(path)

    for path, real, top in _files(paths, limits, skip, globs):
        place, data = place_of(path), read_bytes(path, limits, sample_binary=True)
        found: list[Source] = []
        if is_document(data, path):
            found = _document_sources(data, place, limits, None if real in named else skip)
            for page in (each for each in found if each.text.startswith(SCANNED)):
                skip(page.id, _SCAN)
        elif is_binary(data):
            skip(place, _BINARY)
        else:
            if (detected := encoding_of(data, encoding)) not in (UTF_8, encoding):
                encoded.setdefault(detected, []).append(place)
            found = [Source(place, decode(data, detected), metadata={} if path == "-" else {"path": place})]
        for source in found:
            if real in named and not named_by_model:
                sources.append(source)
            elif is_secret_file(real, source.text):
                skip(place, _SECRET_FROM_MODEL if named_by_model else _SECRET)
            else:
                text, count = mask_secrets(real.removeprefix(top), source.text)
                sources.append(replace(source, text=text))
                if count:
                    masks[place] = masks.get(place, 0) + count
        if len(sources) > limits.sources:
            raise InputError(f"{place} makes over {limits.sources:,} sources; name fewer, or raise limits.sources")
    for reason, places in skipped.items():
        places = list(dict.fromkeys(places))
        warn(f"skipped {_some(places)}: {reason[len(places) > 1]}")
    for detected, places in encoded.items():
        note(encoding_note(_some(places), detected))
    if masks:
        hint = "" if named_by_model else "; name a file to have it read as it is"
        note(_masked_note(sum(masks.values()), list(masks)) + hint)
    return sources


def read_for_model(path: str | Path, limits: Limits, note: Callable[[str], None]) -> str:
    """What a file that a model named says, with its secrets masked. One that exists to hold secrets is refused."""
    place, text = os.path.relpath(path), read_content(path, limits)
    if is_secret_file(place_of(path), text):
        raise InputError(f"{place} may hold secrets, so it is not read; ask the user for what you need of it")
    text, count = mask_secrets(place_of(place), text)
    if count:
        note(_masked_note(count, [place]))
    return text


def _masked_note(count: int, places: Sequence[str]) -> str:
    return f"masked {count:,} {'secret' if count == 1 else 'secrets'} as {REDACTED} in {_some(places)}"


def _files(paths: Iterable[str], limits: Limits, skip: Skip, globs: Globs | None) -> Iterator[tuple[str, str, str]]:
    """Each file once: its path as shown, its real path, and the top of its project."""
    seen: set[str] = set()
    for given in paths:
        is_folder = given != "-" and os.path.isdir(given)
        folder = Path(given if is_folder else ".").resolve()
        top = _slashed(repository_root(folder) or folder)
        for path, real in _walk(given, limits, skip, globs) if is_folder else [(given, os.path.realpath(given))]:
            if real not in seen:
                seen.add(real)
                yield path, real.replace(os.sep, "/"), top


def _document_sources(data: bytes, place: str, limits: Limits, skip: Skip | None) -> list[Source]:
    """A document that cannot be read is an error, unless it may be skipped."""
    try:
        parts = read_document_parts(data, limits)
    except DocumentError as error:
        if skip is None:
            raise InputError(f"cannot read {place}: {error}") from error
        skip(place, (str(error), f"for each, {error}"))
        return []
    if not parts[0].kind:
        return [Source(place, parts[0].text, metadata={"path": place})]
    return [Source(f"{place}#{kind}={name}", text, metadata={"path": place, kind: name}) for kind, name, text in parts]


def _some(places: Sequence[str]) -> str:
    more = f" and {len(places) - _MOST_NAMED:,} more" if len(places) > _MOST_NAMED else ""
    return ", ".join(places[:_MOST_NAMED]) + more


def inside(folder: Path, path: str) -> Path:
    """Resolve a path from a model, and refuse one outside the folder. The error never reveals what exists outside."""
    if "\0" in path or not path.strip():
        raise InputError(f"{path!r} is not a path; give one within {folder}")
    real = Path(os.path.realpath(folder / path))
    if not real.is_relative_to(folder):
        raise InputError(f"{path} leads outside {folder}; only what is within that folder can be read")
    # Reading anything else, such as a named pipe, could take for ever.
    if not (os.path.isfile(real) or os.path.isdir(real)):
        raise InputError(f"{path} is not a file or folder in {folder}")
    return real


def walk(top: Path, limits: Limits) -> Iterator[str]:
    """The files under a folder that git would not ignore."""
    return (path for path, _ in _walk(str(top), limits, lambda *_: None, None))


def _walk(top: str, limits: Limits, skip: Skip, globs: Globs | None) -> Iterator[tuple[str, str]]:
    """Each file's path as shown, and its real path. Links are not followed: they may loop, or lead outside."""
    real_top, shown_top = _slashed(Path(top).resolve()), _slashed(Path(top)).removeprefix("./")
    # Each path is relative to the top. A folder has no entry, and its path ends with a slash.
    pending: list[tuple[str, os.DirEntry[str] | None, _Ignored]] = [("", None, _Ignored.at(Path(real_top), limits))]
    while pending:
        path, entry, ignored = pending.pop()
        shown, real = shown_top + path, real_top + path
        is_checkout = bool(path) and entry is None and os.path.exists(f"{real}.git")
        if entry and entry.is_symlink():
            skip(shown, _LINK)
        elif not os.access(real, os.R_OK if entry else os.R_OK | os.X_OK):
            skip(shown.rstrip("/") or top, _FORBIDDEN)
        elif is_checkout and ignored.by_git is not None:
            skip(shown.rstrip("/"), _NESTED)
        elif entry is None:
            ignored = (_Ignored.at(Path(real), limits) if is_checkout else ignored).within(real, limits)
            for child in sorted(os.scandir(real), key=lambda child: child.name, reverse=True):
                is_folder = child.is_dir(follow_symlinks=False)
                name = f"{child.name}/" if is_folder else child.name
                is_wanted = child.name not in _HOUSEKEEPING and (not globs or globs.admit(path + name, shown + name))
                if is_wanted and not ignored.has(real + name):
                    pending.append((path + name, None if is_folder else child, ignored))
        elif entry.is_file():
            yield "./-" if shown == "-" else shown, os.path.normpath(real)
        else:
            skip(shown, _SPECIAL)


def _slashed(folder: Path) -> str:
    return folder.as_posix().rstrip("/") + "/"


class _Ignored(NamedTuple):
    """What a walk leaves out, by real path: what git ignores, or where git does not answer, what `.gitignore`s say."""

    by_git: frozenset[str] | None = None
    # For each ignore file, outermost first: its folder, and its patterns.
    files: tuple[tuple[str, GitIgnoreSpec], ...] = ()

    @classmethod
    def at(cls, folder: Path, limits: Limits) -> "_Ignored":
        """The rules for a walk that starts in a folder.

        If the folder itself is ignored it is still read, as it was named.
        """
        if (paths := ignored_paths(folder)) is not None:
            return cls(frozenset(_slashed(folder) + path for path in paths))
        ignored, root = cls(), repository_root(folder) or folder
        for parent in reversed(folder.parents):
            if parent.is_relative_to(root):
                ignored = ignored.within(_slashed(parent), limits)
        return cls() if ignored.has(_slashed(folder)) else ignored

    def within(self, folder: str, limits: Limits) -> "_Ignored":
        if self.by_git is not None or not os.path.isfile(file := f"{folder}.gitignore"):
            return self
        patterns = GitIgnoreSpec.from_lines(filter(_is_pattern, read_text(file, limits).splitlines()))
        return _Ignored(files=(*self.files, (folder, patterns)))

    def has(self, path: str) -> bool:
        if self.by_git is not None:
            return path in self.by_git
        # The innermost ignore file with a pattern for the path decides.
        verdicts = (spec.check_file(path.removeprefix(folder)).include for folder, spec in reversed(self.files))
        return next((verdict for verdict in verdicts if verdict is not None), False)


def _is_pattern(line: str) -> bool:
    """Whether a line parses as a pattern. Git ignores one that does not."""
    try:
        return bool(GitIgnoreSpec.from_lines([line]))
    except ValueError:
        return False
