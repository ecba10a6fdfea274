"""The two generated pages of the manual: the commands, from their help, and the API, from its docstrings.

Run this file to write both. The tests check that they are current.
"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import cogc
from cogc.cli import main

_OPENING = """# Commands

Generated from the commands' help. Results go to stdout and all else to stderr. The exit code is 0 when done,
1 for a failure at run time, 2 for bad usage or input, and 3 when the gate fails or the budget cannot be met.
"""
_API_OPENING = """# Python API

These are all the names of `cogc`. The page is generated from their docstrings,
and its examples run as tests.
"""
_TOPICS = {
    "Compiling": "compile compile_request verify Source Profile Package Fact Receipt Fidelity register_policy",
    "Tool output and handles": "shrink Shrunk expand",
    "Conversations": "Conversation Fitted State compact Checkpoint",
    "Memory": "Memory Entry Recall",
    "Handoffs": "handoff Handoff Pipeline Run",
    "Models and the worker": "ChatModel Model Reply Worker Answer",
    "The store": "Store",
    "Readers of your own": "Reader Reading Unit Focus",
    "Errors": "CogcError InputError UnknownHandleError PurgedHandleError BudgetError StoreError ModelError "
    "OverflowedError MissingExtraError",
}
_SECTION = re.compile(r"^(Args|Attributes|Returns|Raises|Example):\n", re.MULTILINE)
_ITEM = re.compile(r"^(\*{0,2}\w++):", re.MULTILINE)
_TITLES = {"Args": "Arguments"}


def reference() -> str:
    return "\n".join([_OPENING, *_sections(main, "cogc", None)])


def _sections(command: click.Command, name: str, parent: click.Context | None) -> Iterator[str]:
    context = click.Context(command, parent, name, terminal_width=110, **command.context_settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for child_name in command.list_commands(context):
            if (child := command.get_command(context, child_name)) and not child.hidden:
                yield from _sections(child, child_name, context)


def api_reference() -> str:
    parts = [_API_OPENING]
    for topic, names in _TOPICS.items():
        parts.append(f"## {topic}\n")
        for name in names.split():
            parts.append(_entry(f"### cogc.{name}", name, value := getattr(cogc, name)))
            parts += [_entry(f"#### {name}.{member}", member, each) for member, each in members(value)]
    return "\n".join(parts)


def members(value: object) -> Iterator[tuple[str, Any]]:
    """The methods and properties that a class defines for its callers."""
    for name, member in vars(value).items() if inspect.isclass(value) else ():
        if not name.startswith("_") and (inspect.isroutine(member) or isinstance(member, property)):
            yield name, getattr(value, name)


def _entry(heading: str, name: str, value: Any) -> str:
    doc = inspect.getdoc(value) or ""
    parts = [heading]
    if inspect.isclass(value) and issubclass(value, Exception):
        doc += f" It is a {' and a '.join(f'`{base.__name__}`' for base in value.__bases__)}.".replace("a `I", "an `I")
    elif inspect.isroutine(value) or "Args:" in doc:
        parts.append(f"```text\n{_signature(name, value)}\n```")
    prose, *sections = _SECTION.split(doc)
    parts.append(prose.strip())
    for title, body in zip(sections[::2], map(textwrap.dedent, sections[1::2]), strict=True):
        if title == "Example":
            parts.append(f"```pycon\n{body.strip()}\n```")
        elif title == "Returns":
            parts.append(f"**Returns:** {body.strip()}")
        else:
            parts += [f"**{_TITLES.get(title, title)}**", _ITEM.sub(r"- `\1`:", body.strip()).replace("\n    ", "\n  ")]
    return "\n\n".join(parts) + "\n"


def _signature(name: str, value: Any) -> str:
    """Without annotations, which name private types. The docstring says what each argument takes."""
    listed = [each for each in inspect.signature(value).parameters.values() if each.name != "self"]
    plain = inspect.Signature([each.replace(annotation=each.empty) for each in listed])
    prefix = "await " if inspect.iscoroutinefunction(value) else ""
    return textwrap.fill(f"{prefix}{name}{plain}", 110, subsequent_indent="    ", break_on_hyphens=False)


if __name__ == "__main__":
    docs = Path(__file__).parents[2] / "docs"
    (docs / "commands.md").write_text(reference(), "utf-8", newline="")
    (docs / "api.md").write_text(api_reference(), "utf-8", newline="")
