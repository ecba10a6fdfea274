"""The Agent Skills that ship with cogc: copying them, and finding where a copy has drifted."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from cogc.errors import InputError

_PACKAGE = Path(__file__).parents[1]
_LITTER = frozenset({"__pycache__", ".DS_Store"})
# The files, relative to the skills folder, that are not as cogc ships them.
Drift = dict[Path, Literal["missing", "changed", "extra"]]


def shipped_folder() -> Path:
    """A wheel holds the skills inside the package, and a checkout holds them in `skill/`."""
    return _PACKAGE / "skills" if (_PACKAGE / "skills").is_dir() else _PACKAGE.parents[1] / "skill"


def skill_names() -> list[str]:
    return sorted(path.parent.name for path in shipped_folder().glob("*/SKILL.md"))


def find_drift(folder: Path, names: Sequence[str] = ()) -> Drift:
    """How a folder's copy of these skills, by default all, differs. Other skills in it are not looked at."""
    drift: Drift = {}
    for name in names or skill_names():
        if name not in skill_names():
            raise InputError(f"there is no skill {name!r}; use: {', '.join(skill_names())}")
        shipped = _files(shipped_folder(), name)
        _check_is_skill(folder / name, {"SKILL.md", *(path.parts[1] for path in shipped)})
        for path in sorted(shipped | _files(folder, name)):
            if not (folder / path).is_file():
                drift[path] = "missing"
            elif path not in shipped:
                drift[path] = "extra"
            elif _read(folder / path) != _read(shipped_folder() / path):
                drift[path] = "changed"
    return drift


def install(folder: Path, names: Sequence[str] = (), *, force: bool = False) -> Drift:
    """Make the copy exact, and return the differences fixed. Without `force`, only missing files may be written."""
    drift = find_drift(folder, names)
    if not force and (theirs := [folder / path for path, state in drift.items() if state != "missing"]):
        raise InputError(f"{theirs[0]} is not as cogc ships it; --check lists such files, and --force replaces them")
    for path, state in drift.items():
        # Removed first, so that a link is replaced and not written through.
        (folder / path).unlink(missing_ok=True)
        if state != "extra":
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes((shipped_folder() / path).read_bytes())
    return drift


def _check_is_skill(folder: Path, own_names: set[str]) -> None:
    """Refuse a folder that is not a skill. One named cogc may be a clone or the store, which `force` would empty."""
    names = {path.name for path in folder.iterdir()} - _LITTER if folder.is_dir() else set()
    if "SKILL.md" not in names and not names <= own_names:
        raise InputError(f"{folder} holds files but no SKILL.md, so it is not a skill; name a folder of skills")


def _files(folder: Path, name: str) -> set[Path]:
    paths = (path.relative_to(folder) for path in (folder / name).rglob("*") if path.is_file())
    return {path for path in paths if _LITTER.isdisjoint(path.parts)}


def _read(path: Path) -> bytes:
    """Line ends do not count, since git may have converted them."""
    return path.read_bytes().replace(b"\r\n", b"\n")
