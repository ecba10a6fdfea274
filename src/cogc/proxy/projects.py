"""Which project's memory a request uses, when its client sends no `X-Cogc-Project`.

Agent clients describe their project in the preamble, each in its own way. So requests with different preambles count as
different projects, unless both name the same folder. An agent that has tools for files and names no folder could be in
any project, so each of its conversations counts as one.
"""

import functools
import logging
import os
import re
from pathlib import Path
from typing import Any

from cogc.conversation.history.declared import Declared
from cogc.conversation.history.tools import Toolbox
from cogc.memory.entries import Observed, digest
from cogc.memory.memory import Memory
from cogc.memory.projects import UNKNOWN_PROJECT, project_label
from cogc.proxy.routes import ModelCall

_FOLDER = re.compile(
    r"(?:working (?:in the )?directory|workspace (?:root )?folder|cwd)\W{1,4}?((?:[a-z]:)?[/\\][^\n<)`\"]*+)",
    re.IGNORECASE,
)
_NAMES_ITS_PROJECT = re.compile(
    r"\b(?:this|our|the) (?:repo|repository|project|codebase)\b|(?:这个|本)(?:项目|仓库)", re.IGNORECASE
)


def project_of(call: ModelCall, conversation: str, tools: Toolbox, *, is_local: bool) -> str:
    """The label of the one folder that the preamble names, else a hash. Empty for a chat with no preamble.

    A caller on this machine gets the label that the command line and the hooks give to that folder.
    """
    text = "\n".join(call.client_texts)
    folders = {path.strip() for path in _FOLDER.findall(text)}
    if is_local:
        labels = {project_label(Path(path)) for path in folders if os.path.isdir(path)}
    else:
        labels = {f"remote-{digest(path)[:10]}" for path in folders}
    if len(labels) == 1:
        return labels.pop()
    if Declared(call.tools, (), tools).working:
        _warn_of_no_project()
        text += conversation
    return UNKNOWN_PROJECT + digest(text)[:10] if text else ""


@functools.cache
def _warn_of_no_project() -> None:
    logging.getLogger("cogc").warning(
        "an agent names no working directory, so its rules stay in their conversation; send X-Cogc-Project"
    )


def open_memory(scope: str, project: str, **options: Any) -> Memory:
    kind = Memory if project and not project.startswith(UNKNOWN_PROJECT) else _MemoryOfUnknownProject
    return kind(scope, label=project, author="", **options)


class _MemoryOfUnknownProject(Memory):
    """Two projects may share one preamble, so a line that is expressly about its project is not remembered."""

    def observe(self, text: str, *, conversation: str = "", trace: str = "") -> Observed:
        kept = (line for line in text.splitlines() if not _NAMES_ITS_PROJECT.search(line))
        return super().observe("\n".join(kept), conversation=conversation, trace=trace)
