"""What a shell command or a patch does to files, as far as its text shows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from cogc.settings import Action

# The table `[programs]` of tools.toml.
Programs = Mapping[str, frozenset[str]]

_PATCHED = re.compile(r"""\*\*\* (?:(?:Add|Update|Delete) File|Move to): ((?:(?!\\n)[^\n"`])++)""")
_HERE_DOCUMENT = re.compile(r"""<<-?\s?['"]?(\w++)['"]?([^\n]*+).*?(?:\n\1$|\Z)""", re.DOTALL | re.MULTILINE)
_WORD = re.compile(r"""\d?>&\d|\d?>>?|&&|\|\||[|;\n]|(?:"(?:[^"\\]++|\\.)*+"?|'[^']*+'?|[^\s|;&>"']++)++""")
_IN_PLACE = re.compile(r"-[Ernsuz]*+i|--in-place")
_SCRIPT_OPTIONS = ("-e", "-f", "--expression", "--file")
_SEPARATORS = ("&&", "||", "|", ";", "\n")
# Matches a file name with an extension, a dotfile, or a well-known name without one, such as Makefile or README.
_FILE_NAME = re.compile(r"[\w.@+ \[\]()-]{0,200}\.[A-Za-z]\w{0,19}|[A-Z][a-z]{1,12}file|README|LICENSE")


class Effect(NamedTuple):
    action: Action
    read: tuple[str, ...]
    written: tuple[str, ...]
    removed: tuple[str, ...]


def command_line(command: Any, programs: Programs) -> str:
    """A command that is given as text or as a list of words, without the `bash -lc` around it."""
    if not isinstance(command, list):
        return str(command or "")
    parts = [str(part) for part in command]
    return parts[2] if len(parts) == 3 and _program(parts) in programs["shell"] else " ".join(parts)


def effect_of(line: str, programs: Programs) -> Effect:
    """A command reads or searches only if each of its steps does. Otherwise it runs something."""
    actions: set[Action] = set()
    read: list[str] = []
    patched, deleted = patched_files(line if "apply_patch" in line else "")
    written, removed = list(patched), dict.fromkeys(deleted)
    for step in _steps(line):
        action, files = _step_effect(step, programs)
        program, *given = step[1:] if step[:2] in (["git", "rm"], ["git", "mv"]) else step
        if program in ("rm", "mv") and "--cached" not in given:
            removed.update(dict.fromkeys(_files(given[:-1] if program == "mv" else given)))
            written += _files(given[-1:]) if program == "mv" else ()
        actions |= {action} - {"other"}
        (written if action == "write" else read).extend(files)
        for path in files:
            removed.pop(path, None)
    if "expand" in actions:
        action = "expand"
    elif actions <= {"read", "search"} and actions:
        action = "read" if read and "search" not in actions else "search"
    else:
        action = "write" if actions == {"write"} else "run"
    return Effect(action, tuple(dict.fromkeys(read)), tuple(dict.fromkeys(written)), tuple(removed))


def patched_files(patch: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The files that a patch names, and those of them that it deletes or moves away."""
    headers = list(_PATCHED.finditer(patch))
    gone = [header for header in headers if header[0].startswith("*** Delete")]
    gone += [header for header, following in pairwise(headers) if following[0].startswith("*** Move to")]
    return tuple(dict.fromkeys(header[1].strip() for header in headers)), tuple(header[1].strip() for header in gone)


def hunks(patch: str) -> Iterator[tuple[str, str, str]]:
    """The path, the old text and the new text of each hunk."""
    pieces = _PATCHED.split(patch)
    for path, body in zip(pieces[1::2], pieces[2::2], strict=True):
        for hunk in re.split(r"\n@@[^\n]*", body.partition("\n*** ")[0]):
            lines = hunk.split("\n")
            old, new = ("\n".join(line[1:] for line in lines if line.startswith((" ", sign))) for sign in "-+")
            if old or new:
                yield path.strip(), old, new


def _steps(line: str) -> Iterator[list[str]]:
    """The words of each simple command, without quotes or the bodies of here-documents."""
    step: list[str] = []
    for word in (*_WORD.findall(_HERE_DOCUMENT.sub(r"\2", line)), ";"):
        if word not in _SEPARATORS:
            step.append(word.strip("\"'"))
        elif step:
            yield step
            step = []


def _step_effect(step: list[str], programs: Programs) -> tuple[Action, list[str]]:
    program = _program(step)
    if any(first.endswith("cogc") and second == "expand" for first, second in pairwise(step)):
        return "expand", []
    redirected = next((place for place, word in enumerate(step) if word in (">", ">>")), None)
    if redirected is not None:
        return ("write", _files(step[redirected + 1 :][:1])) if program in programs["print"] else ("run", [])
    if program == "sed" and any(map(_IN_PLACE.match, step)):
        # The operands are files, but the first is the script unless an option gives that.
        operands = [word for last, word in pairwise(step) if word and word[0] != "-" and last not in _SCRIPT_OPTIONS]
        has_script = any(word.startswith(_SCRIPT_OPTIONS) for word in step)
        return "write", _files(operands if has_script else operands[1:])
    if program == "find":
        executed = {second for first, second in pairwise(step) if first.startswith("-exec")}
        return "run" if "-delete" in step or executed - programs["search"] else "search", []
    if program in ("tee", "apply_patch"):
        return "write", _files(step[1:]) if program == "tee" else []
    if program in programs["read"]:
        return "read", _files(step[1:])
    if program == "git" and programs["git"].intersection(step[3:4] if step[1:2] == ["-C"] else step[1:2]):
        return "search", []
    return "search" if program in programs["search"] else "other" if program in programs["neutral"] else "run", []


def _program(step: Sequence[str]) -> str:
    return step[0].rpartition("/")[2]


def _files(given: Sequence[str]) -> list[str]:
    return [word for word in given if _FILE_NAME.fullmatch(word.rpartition("/")[2]) and not word.startswith("-")]
