"""The Agent Skills that ship with cogc: copying them, and finding where a copy has drifted."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from cogc.errors import CogcError, InputError

_PACKAGE = Path(__file__).parents[1]
_LITTER = frozenset({"__pycache__", ".DS_Store"})


class Drift(NamedTuple):
    """A file, relative to the skills folder, that is not as cogc ships it."""

    path: Path
    state: Literal["missing", "changed", "extra"]


def shipped_folder() -> Path:
    """A wheel holds the skills inside the package, and a checkout holds them in `skill/`."""
    return _PACKAGE / "skills" if (_PACKAGE / "skills").is_dir() else _PACKAGE.parents[1] / "skill"


def skill_names() -> list[str]:
    return sorted(path.parent.name for path in shipped_folder().glob("*/SKILL.md"))


def find_drift(folder: Path, names: Sequence[str] = ()) -> list[Drift]:
    """How a folder's copy of these skills, by default all, differs. Other skills in it are not looked at."""
    if unknown := [name for name in names if name not in skill_names()]:
        raise InputError(f"there is no skill {unknown[0]!r}; use: {', '.join(skill_names())}")
    try:
        return [drift for name in dict.fromkeys(names or skill_names()) for drift in _compare(folder, name)]
    except OSError as error:
        raise CogcError(f"cannot read {error.filename}: {error.strerror}") from error


def install(folder: Path, names: Sequence[str] = (), *, force: bool = False) -> list[Drift]:
    """Make the copy exact, and return what that took. Without `force`, nothing that is there is changed."""
    drifts = find_drift(folder, names)
    if not force and (theirs := [drift for drift in drifts if drift.state != "missing"]):
        raise InputError(
            f"{folder / theirs[0].path} is not as cogc ships it; --check lists such files, and --force replaces them"
        )
    try:
        for path, state in drifts:
            # Removed first, so that a link is replaced and not written through.
            (folder / path).unlink(missing_ok=True)
            if state != "extra":
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes((shipped_folder() / path).read_bytes())
    except OSError as error:
        raise CogcError(f"cannot write {error.filename}: {error.strerror}") from error
    return drifts


def _compare(folder: Path, name: str) -> Iterator[Drift]:
    shipped = _contents(shipped_folder(), name)
    _check_is_skill(folder / name, {"SKILL.md", *(path.parts[1] for path in shipped)})
    found = _contents(folder, name)
    # A listing does not enter a linked folder, and a file there must not pass for missing.
    found |= {path: _read(folder / path) for path in shipped.keys() - found.keys() if (folder / path).is_file()}
    for path in sorted(shipped.keys() | found.keys()):
        if shipped.get(path) != found.get(path):
            yield Drift(path, "missing" if path not in found else "changed" if path in shipped else "extra")


def _check_is_skill(folder: Path, own_names: set[str]) -> None:
    """A folder named cogc may be a clone or the store, all of whose files would count as extra and be removed."""
    names = {path.name for path in folder.iterdir()} - _LITTER if folder.is_dir() else set()
    if "SKILL.md" not in names and not names <= own_names:
        raise InputError(f"{folder} holds files but no SKILL.md, so it is not a skill; name a folder of skills")


def _contents(folder: Path, name: str) -> dict[Path, bytes]:
    paths = (path.relative_to(folder) for path in (folder / name).rglob("*") if path.is_file())
    return {path: _read(folder / path) for path in paths if _LITTER.isdisjoint(path.parts)}


def _read(path: Path) -> bytes:
    """Line ends do not count, since git may have converted them."""
    return path.read_bytes().replace(b"\r\n", b"\n")
