"""Files and folders as sources, in an order that is the same on every machine."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from cogc.compiler.sources import Source
from cogc.errors import InputError
from cogc.inputs.files import UTF_8, decode, encoding_note, encoding_of, is_binary, place_of, read_bytes, read_text
from cogc.inputs.office_documents import DocumentError, is_document, read_document_parts
from cogc.settings import Limits

_HOUSEKEEPING = frozenset({".git", ".hg", ".svn", ".gitignore"})
# Files that exist to hold credentials, by the end of their path.
_SECRET_PATH = re.compile(
    r"""(?:^|/)(?:
        \.env(?:[.-][^/]*+)? | \.envrc | \.dev\.vars | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.my\.cnf
      | \.git-credentials | \.?(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|ini|txt|properties))? | kubeconfig
      | id_(?:rsa|dsa|ecdsa|ed25519) | \.htpasswd | \.docker/config\.json | \.kube/config
      | (?:client_secret|service[-_]account)[\w-]*+\.json
    )\Z | \.(?:env|key|p12|pfx|ppk|jks|keystore|tfvars|tfstate|tfstate\.backup)\Z""",
    re.VERBOSE | re.IGNORECASE,
)
# A file such as `.env.example` documents the settings and holds no real values.
_EXAMPLES = (".example", ".sample", ".template", ".dist")
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,30}PRIVATE KEY")

# Why a file is skipped: said of one file, and said of several.
Reason = tuple[str, str]
_BINARY = "it is not text", "they are not text"
_SECRET = "it may hold secrets; name it to have it read", "they may hold secrets; name one to have it read"
_LINK = "it is a link; name it to have it read", "they are links; name one to have it read"
_FORBIDDEN = "no permission to read it", "no permission to read them"
_SPECIAL = "it is not a regular file", "they are not regular files"
_MOST_NAMED = 3

# For each ignore file, outermost first: its folder's real path with a final slash, and its patterns.
_Rules = tuple[tuple[str, GitIgnoreSpec], ...]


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
) -> list[Source]:
    """A source for each text file, once, with its path as its id, and one for each page, sheet or slide of a document.

    `warn` gets a line for each reason to skip files. `note`, by default `warn`, gets one for each encoding detected.
    """
    paths = list(paths)
    named = set(map(os.path.realpath, paths))
    sources: list[Source] = []
    seen: set[str] = set()
    skipped: dict[Reason, list[str]] = {}
    encoded: dict[str, list[str]] = {}

    def skip(path: str, reason: Reason) -> None:
        skipped.setdefault(reason, []).append(path)

    for given in paths:
        is_folder = given != "-" and os.path.isdir(given)
        for path, real in _walk(given, limits, skip, globs) if is_folder else [(given, os.path.realpath(given))]:
            if real in seen:
                continue
            seen.add(real)
            place = place_of(path)
            data = read_bytes(path, limits, sample_binary=True)
            if real not in named and _holds_secrets(place, data):
                skip(place, _SECRET)
            elif is_document(data, path):
                sources += _document_sources(data, place, limits, None if real in named else skip)
            elif is_binary(data):
                skip(place, _BINARY)
            else:
                if (found := encoding_of(data, encoding)) not in (UTF_8, encoding):
                    encoded.setdefault(found, []).append(place)
                sources.append(Source(place, decode(data, found), metadata={} if path == "-" else {"path": place}))
            if len(sources) > limits.sources:
                raise InputError(f"{given} makes over {limits.sources:,} sources; name fewer, or raise limits.sources")
    for reason, places in skipped.items():
        places = list(dict.fromkeys(places))
        warn(f"skipped {_some(places)}: {reason[len(places) > 1]}")
    for found, places in encoded.items():
        (note or warn)(encoding_note(_some(places), found))
    return sources


def _document_sources(
    data: bytes, place: str, limits: Limits, skip: Callable[[str, Reason], None] | None
) -> list[Source]:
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


def _holds_secrets(path: str, data: bytes) -> bool:
    if _SECRET_PATH.search(path):
        return not path.lower().endswith(_EXAMPLES)
    # A certificate may come before its key, and a test's source may quote one.
    return bool((_PRIVATE_KEY.search if path.endswith(".pem") else _PRIVATE_KEY.match)(data))


def _some(places: Sequence[str]) -> str:
    more = f" and {len(places) - _MOST_NAMED:,} more" if len(places) > _MOST_NAMED else ""
    return ", ".join(places[:_MOST_NAMED]) + more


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


def walk(top: Path, limits: Limits) -> Iterator[str]:
    """The files under a folder that git would not ignore."""
    return (path for path, _ in _walk(str(top), limits, lambda *_: None, None))


def repository_root(folder: Path) -> Path | None:
    """The top of the git repository that holds a real folder."""
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)


def _walk(
    top: str, limits: Limits, skip: Callable[[str, Reason], None], globs: Globs | None
) -> Iterator[tuple[str, str]]:
    """Each file's path as shown, and its real path. Links are not followed: they may loop, or lead outside."""
    real_top, shown_top = _slashed(Path(top).resolve()), _slashed(Path(top)).removeprefix("./")
    # Each path is relative to the top. A folder has no entry, and its path ends with a slash.
    pending: list[tuple[str, os.DirEntry[str] | None, _Rules]] = [("", None, _rules_above(Path(real_top), limits))]
    while pending:
        path, entry, rules = pending.pop()
        shown, real = shown_top + path, real_top + path
        if entry and entry.is_symlink():
            skip(shown, _LINK)
        elif not os.access(real, os.R_OK if entry else os.R_OK | os.X_OK):
            skip(shown.rstrip("/") or top, _FORBIDDEN)
        elif entry is None:
            rules += _read_rules(real, ".gitignore", limits)
            for child in sorted(os.scandir(real), key=lambda child: child.name, reverse=True):
                is_folder = child.is_dir(follow_symlinks=False)
                name = child.name + "/" * is_folder
                is_wanted = child.name not in _HOUSEKEEPING and (not globs or globs.admit(path + name, shown + name))
                if is_wanted and not _ignored(real + name, rules):
                    pending.append((path + name, None if is_folder else child, rules))
        elif entry.is_file():
            yield "./-" if shown == "-" else shown, os.path.normpath(real)
        else:
            skip(shown, _SPECIAL)


def _slashed(folder: Path) -> str:
    return folder.as_posix().rstrip("/") + "/"


def _rules_above(folder: Path, limits: Limits) -> _Rules:
    """What the enclosing repository ignores. A folder that it ignores whole is read all the same, as it was named."""
    if (root := repository_root(folder)) is None:
        return ()
    rules = _read_rules(_slashed(root), ".git/info/exclude", limits)
    for parent in reversed(folder.parents):
        if parent.is_relative_to(root):
            rules += _read_rules(_slashed(parent), ".gitignore", limits)
    return () if folder != root and _ignored(_slashed(folder), rules) else rules


def _read_rules(folder: str, name: str, limits: Limits) -> _Rules:
    if not os.path.isfile(folder + name):
        return ()
    lines = read_text(folder + name, limits).splitlines()
    return ((folder, GitIgnoreSpec.from_lines(filter(_is_pattern, lines))),)


def _is_pattern(line: str) -> bool:
    """Git passes over a line that it cannot parse."""
    try:
        return bool(GitIgnoreSpec.from_lines([line]))
    except ValueError:
        return False


def _ignored(real: str, rules: _Rules) -> bool:
    """The innermost ignore file that speaks of a path decides."""
    verdicts = (spec.check_file(real.removeprefix(folder)).include for folder, spec in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)
