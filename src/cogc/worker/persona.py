"""What belongs to the worker and is fixed when a task starts: its identity, instructions and skills."""

from pathlib import Path

import msgspec

from cogc.errors import InputError
from cogc.inputs.files import read_text
from cogc.inputs.folders import read_sources
from cogc.settings import Limits
from cogc.text.strings import single_spaced

IDENTITY_FILE, INSTRUCTIONS_FILE, SKILL_FILE = "IDENTITY.md", "INSTRUCTIONS.md", "SKILL.md"
_DEFAULT_IDENTITY = "You are a helpful assistant."
_SKILLS_HEADING = "Skills. Before you do what one describes, call read_skill with its name:"


class Skill(msgspec.Struct, frozen=True):
    description: str
    # The text of each file, by its path in the skill's folder. SKILL.md is stored without its front matter.
    files: dict[str, str]


class Persona(msgspec.Struct, frozen=True):
    identity: str
    instructions: str
    skills: dict[str, Skill]

    @property
    def text(self) -> str:
        """The system text. Of a skill it has only the name and description."""
        index = [f"- {name}: {skill.description}" for name, skill in self.skills.items()]
        layers = self.identity, self.instructions, "\n".join([_SKILLS_HEADING, *index]) if index else ""
        return "\n\n".join(filter(None, layers))

    def read_skill(self, path: str) -> str:
        """Read a skill, given its name, or a file that it refers to, given as name/file."""
        name, _, file = path.partition("/")
        if name not in self.skills:
            raise InputError(f"there is no skill {name!r}; use one of: {', '.join(self.skills)}")
        files = self.skills[name].files
        if (file := file or SKILL_FILE) not in files:
            raise InputError(f"the skill {name} has no file {file!r}; it has: {', '.join(files)}")
        return files[file]


def read_persona(folder: Path | None, identity: str | None, instructions: str | None, limits: Limits) -> Persona:
    """Read the persona from the worker's folder. `identity` and `instructions`, if given, replace their files."""

    def text(given: str | None, file: str) -> str:
        if given is None and folder and (folder / file).exists():
            given = _read(folder / file, limits)
        return (given or "").strip()

    paths = sorted(folder.glob(f"skills/*/{SKILL_FILE}")) if folder else []
    skills = {path.parent.name: _read_skill(path, limits) for path in paths}
    return Persona(text(identity, IDENTITY_FILE) or _DEFAULT_IDENTITY, text(instructions, INSTRUCTIONS_FILE), skills)


def _read(path: Path, limits: Limits) -> str:
    return "\n".join(read_text(path, limits).splitlines())


def _read_skill(path: Path, limits: Limits) -> Skill:
    import yaml

    opening, _, rest = _read(path, limits).strip().partition("\n")
    front, fence, body = rest.partition("\n---")
    try:
        fields = yaml.load(front, yaml.BaseLoader) if opening.rstrip() == "---" and fence else None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: its front matter is not YAML: {' '.join(str(error).split())}") from error
    description = fields.get("description") if isinstance(fields, dict) else None
    if not (isinstance(description, str) and description.strip()):
        raise InputError(f"{path} has no description; open it with the lines ---, description: WHEN TO USE IT, ---")
    sources = read_sources([str(path.parent)], limits, warn=lambda _: None)
    files = {Path(source.id).relative_to(path.parent).as_posix(): source.text for source in sources}
    return Skill(single_spaced(description), files | {SKILL_FILE: body.strip()})
