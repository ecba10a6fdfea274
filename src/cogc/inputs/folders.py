"""Files and folders as sources, in an order that is the same on every machine."""

import functools
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from cogc.compiler.sources import Source
from cogc.errors import InputError
from cogc.inputs import files
from cogc.inputs.files import place_of
from cogc.inputs.git import ignored_paths, repository_root
from cogc.inputs.office_documents import SCANNED, DocumentError, DocumentPart, is_document, read_document_parts
from cogc.inputs.secrets import is_secret_file, mask_secrets
from cogc.settings import Limits
from cogc.text.secrets import REDACTED
from cogc.text.strings import counted

_HOUSEKEEPING = frozenset({".git", ".hg", ".svn", ".gitignore"})

# Why a file is skipped, in two wordings: for one file, and for several.
Reason = tuple[str, str]
Skipped = defaultdict[Reason, list[str]]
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
        """Whether to read a path, in any of its forms. A folder ends with "/", and only `exclude` applies to it."""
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
    skipped: Skipped = defaultdict(list)
    encoded: defaultdict[str, list[str]] = defaultdict(list)
    masks: Counter[str] = Counter()
    for path, real, top in _files(paths, limits, skipped, globs):
        place, data = place_of(path), files.read_bytes(path, limits, sample_binary=True)
        parts: list[DocumentPart] = []
        if is_document(data, path):
            try:
                parts = read_document_parts(data, limits)
            except DocumentError as error:
                if real in named:
                    raise InputError(f"cannot read {place}: {error}") from error
                skipped[str(error), f"for each, {error}"].append(place)
        elif files.is_binary(data):
            skipped[_BINARY].append(place)
        else:
            if (detected := files.encoding_of(data, encoding)) not in (files.UTF_8, encoding):
                encoded[detected].append(place)
            parts = [DocumentPart("", "", files.decode(data, detected))]
        for kind, name, text in parts:
            if real not in named or named_by_model:
                if is_secret_file(real, text):
                    skipped[_SECRET_FROM_MODEL if named_by_model else _SECRET].append(place)
                    continue
                text, count = mask_secrets(real.removeprefix(top), text)
                masks[place] += count
            metadata: dict[str, int | str] = {} if path == "-" else {"path": place}
            sources.append(
                Source(
                    f"{place}#{kind}={name}" if kind else place,
                    text,
                    metadata=metadata | ({kind: name} if kind else {}),
                )
            )
            if kind and text.startswith(SCANNED):
                skipped[_SCAN].append(sources[-1].id)
        if len(sources) > limits.sources:
            raise InputError(f"{place} makes over {limits.sources:,} sources; name fewer, or raise limits.sources")
    for reason, places in skipped.items():
        places = list(dict.fromkeys(places))
        warn(f"skipped {_some(places)}: {reason[len(places) > 1]}")
    for detected, places in encoded.items():
        note(files.encoding_note(_some(places), detected))
    if masks.total():
        hint = "" if named_by_model else "; name a file to have it read as it is"
        note(_masked_note(masks.total(), list(+masks)) + hint)
    return sources


def read_for_model(path: str | Path, limits: Limits, note: Callable[[str], None]) -> str:
    """Read a file that a model asked for, masking its secrets. A file that exists to hold secrets is refused."""
    place, text = os.path.relpath(path), files.read_content(path, limits)
    if is_secret_file(place_of(path), text):
        raise _refusal_of_secrets(place)
    text, count = mask_secrets(place_of(place), text)
    if count:
        note(_masked_note(count, [place]))
    return text


def _refusal_of_secrets(path: str) -> InputError:
    return InputError(f"{path} may hold secrets, so it is not read; ask the user for what you need of it")


def _masked_note(count: int, places: Sequence[str]) -> str:
    return f"masked {counted(count, 'secret')} as {REDACTED} in {_some(places)}"


def _files(
    paths: Iterable[str], limits: Limits, skipped: Skipped, globs: Globs | None
) -> Iterator[tuple[str, str, str]]:
    """Each file once: its path as shown, its real path, and the top of its project."""
    seen: set[str] = set()
    for given in paths:
        is_folder = given != "-" and os.path.isdir(given)
        folder = Path(given if is_folder else ".").resolve()
        top = _slashed(repository_root(folder) or folder)
        for path, real in _walk(given, limits, skipped, globs) if is_folder else [(given, os.path.realpath(given))]:
            if real not in seen:
                seen.add(real)
                yield path, real.replace(os.sep, "/"), top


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
    # Only the target's name is checked later, so a link such as `.env` is checked by its own name here.
    if (folder / path).is_symlink() and real.is_file() and is_secret_file(Path(path).as_posix(), ""):
        raise _refusal_of_secrets(path)
    return real


def walk(top: Path, limits: Limits) -> Iterator[str]:
    """The files under a folder that git would not ignore."""
    return (path for path, _ in _walk(str(top), limits, defaultdict(list), None))


def _walk(top: str, limits: Limits, skipped: Skipped, globs: Globs | None) -> Iterator[tuple[str, str]]:
    """Each file's path as shown, and its real path. Links are not followed: they may loop, or lead outside."""
    real_top, shown_top = _slashed(Path(top).resolve()), _slashed(Path(top)).removeprefix("./")
    # Each path is relative to the top. A folder has no entry, and its path ends with a slash.
    pending: list[tuple[str, os.DirEntry[str] | None, Callable[[str], bool]]] = [("", None, _ignored(real_top, limits))]
    # A folder that git ignores does not count as under git, so repositories in it are read, not skipped as nested.
    is_under_git = functools.cache(lambda folder: ignored_paths(folder) is not None)
    while pending:
        path, entry, is_ignored = pending.pop()
        shown, real = shown_top + path, real_top + path
        is_checkout = bool(path) and entry is None and os.path.exists(f"{real}.git")
        if entry and entry.is_symlink():
            skipped[_LINK].append(shown)
        elif not os.access(real, os.R_OK if entry else os.R_OK | os.X_OK):
            skipped[_FORBIDDEN].append(shown.rstrip("/") or top)
        elif is_checkout and is_under_git(Path(real).parent):
            skipped[_NESTED].append(shown.rstrip("/"))
        elif entry is None:
            is_ignored = _ignored(real, limits) if is_checkout else is_ignored
            for child in sorted(os.scandir(real), key=lambda child: child.name, reverse=True):
                is_folder = child.is_dir(follow_symlinks=False)
                name = f"{child.name}/" if is_folder else child.name
                is_wanted = child.name not in _HOUSEKEEPING and (not globs or globs.admit(path + name, shown + name))
                if is_wanted and not is_ignored(real + name):
                    pending.append((path + name, None if is_folder else child, is_ignored))
        elif entry.is_file():
            yield "./-" if shown == "-" else shown, os.path.normpath(real)
        else:
            skipped[_SPECIAL].append(shown)


def _slashed(folder: Path) -> str:
    return folder.as_posix().rstrip("/") + "/"


def _ignored(folder: str, limits: Limits) -> Callable[[str], bool]:
    """A function that says whether a real path under `folder` is ignored, by git or else by `.gitignore` files."""
    if (paths := ignored_paths(Path(folder))) is not None:
        return lambda path: path.removeprefix(folder) in paths
    root = _slashed(repository_root(Path(folder)) or Path(folder))

    @functools.cache
    def patterns(parent: str) -> GitIgnoreSpec | None:
        if not os.path.isfile(file := f"{parent}.gitignore"):
            return None
        return GitIgnoreSpec.from_lines(filter(_is_pattern, files.read_text(file, limits).splitlines()))

    def is_ignored(path: str) -> bool:
        """The innermost ignore file with a pattern for the path decides."""
        parent, verdict = path, None
        while verdict is None and parent != root:
            parent = parent.rstrip("/").rpartition("/")[0] + "/"
            if spec := patterns(parent):
                verdict = spec.check_file(path.removeprefix(parent)).include
        return bool(verdict)

    # If the folder is itself ignored, it was still asked for by name, so only the ignore files inside it apply.
    root = folder if is_ignored(folder) else root
    return is_ignored


def _is_pattern(line: str) -> bool:
    """Whether a line parses as a pattern. Git ignores one that does not."""
    try:
        return bool(GitIgnoreSpec.from_lines([line]))
    except ValueError:
        return False
