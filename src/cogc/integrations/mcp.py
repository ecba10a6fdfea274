"""The MCP server. Each method of `Tools` is a tool, and its docstring is what the model reads about it."""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from cogc.api import DEFAULT_BUDGET, compile_in, expand, shrink
from cogc.compiler.sources import Source
from cogc.conversation import conversation
from cogc.engine import resolve_store
from cogc.errors import CogcError, InputError
from cogc.handoffs.handoff import handoff
from cogc.inputs.folders import Globs, inside, read_for_model, read_sources
from cogc.inputs.repository import open_repository
from cogc.memory.listings import describe
from cogc.memory.memory import Memory
from cogc.settings import load_settings
from cogc.text.strings import encodable, single_spaced
from cogc.version import VERSION

READ_ONLY = ("compile", "shrink", "expand", "handoff", "memory_search", "memory_status", "memory_dream")
WRITING = ("memory_propose",)

_MOST_NOTES = 5


_ON_FILES = "cogc fits large files, logs and reports into a token budget. Paths are relative to the project folder."
_ON_MARKERS = (
    "A marker such as [… 10-40] or [cogc: … expand HANDLE] shows what was left out, and expand returns it exactly."
)


class Tools:
    """The tools for the current folder. No path that a model gives can lead out of it."""

    def __init__(self) -> None:
        self._folder = Path.cwd().resolve()
        self._settings = load_settings()
        self._store = resolve_store(None, self._settings)
        self._memory = Memory.for_project(model="")

    def compile(
        self,
        task: str,
        paths: Sequence[str] = (),
        texts: Sequence[str] = (),
        rules: Sequence[str] = (),
        goal: str = "",
        budget: int | None = None,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
    ) -> str:
        """Return what a task needs from paths (by default the project) or texts, in a token budget. For an issue,
        the code to change. Excerpts are exact, rules stay word for word, and the rest has a handle for expand.
        include and exclude are globs."""
        if not (paths or texts):
            paths = ["."]
        skipped: list[str] = []
        named, globs = [self._inside(path) for path in paths], Globs(include, exclude)
        files = read_sources(named, self._settings.limits, skipped.append, globs=globs, named_by_model=True)
        sources = [
            *(Source(f"rule:{n}", rule, "constraint") for n, rule in enumerate(rules, 1)),
            *files,
            *(Source(f"text:{n}", text) for n, text in enumerate(texts, 1)),
        ]
        if len(sources) == len(rules):
            raise InputError("; ".join([f"found no text file in {', '.join(paths)}", *skipped]))
        request = {"sources": sources, "goal": goal, "task": task, "procedures": self._memory.procedures()}
        with open_repository(named, files, self._store) as repository:
            package = compile_in(repository, request, budget=budget, store=self._store)
        over = [] if package.fits else ["over the budget, since protected text is kept whole"]
        return _with_notes(package.text, [*over, *package.warnings, *skipped])

    def shrink(self, path: str = "", text: str = "", query: str = "", budget: int = DEFAULT_BUDGET) -> str:
        """Fit one large file or text (log, JSON, diff, table, HTML, code) into a token budget.
        Failures, rare lines and matches for the query are kept. Each gap is marked, with a handle for expand."""
        if bool(path) == bool(text):
            raise InputError("give one of path and text")
        notes: list[str] = []
        text, origin = (self._read(path, notes), f"shrink of {path}") if path else (text, "shrink of a text")
        shrunk = shrink(text, budget=budget, query=query, path=path, origin=origin, store=self._store)
        return _with_notes(shrunk.text, [*shrunk.warnings, *notes])

    def expand(self, handle: str, lines: str = "", query: str = "", budget: int = conversation.LARGEST_PAGE) -> str:
        return expand(handle, lines=lines or None, query=query, budget=budget, store=self._store)

    expand.__doc__ = conversation.DESCRIPTION

    def handoff(
        self, to: str, paths: Sequence[str] = (), report: str = "", source: str = "", budget: int | None = None
    ) -> str:
        """Turn a stage's Markdown report, or report files, into the JSON that the next stage needs.
        to is implementation, test or verification. source, the stage that wrote it, is inferred if not given."""
        notes: list[str] = []
        reports = [*(self._read(path, notes) for path in paths), *filter(None, [report])]
        result = handoff(reports, to=to, source=source or None, budget=budget, store=self._store)
        over = [] if result.fits else ["over the budget, since required items are never dropped"]
        return _with_notes(
            result.text, [*over, *(f"missing: {flag}" for flag in result.receipt.checks.missing), *notes]
        )

    def memory_search(self, query: str = "", limit: int = 20) -> str:
        """Search what the user said in earlier conversations: rules, preferences, decisions and facts.
        Results are dated background, not new requests."""
        return "\n".join(map(describe, self._memory.search(query, limit=limit))) or "No entry matches."

    def memory_status(self) -> str:
        """Count this project's memory entries, conflicts and proposals."""
        return self._memory.status().text

    def memory_dream(self) -> str:
        """A digest of everything remembered for this project, with the open conflicts."""
        return self._memory.dream().text

    def memory_propose(self, text: str) -> str:
        """Propose one lasting note for memory. It is not recalled until the user approves it."""
        if (proposal := self._memory.propose(text, by="a model over MCP")) is None:
            return "Not proposed: it is already known, or the user has turned it down."
        return f"Proposed as {proposal.id}. It waits for the user, who reviews it with `cogc memory review`."

    def _inside(self, path: str) -> str:
        # The `./` keeps a file named `-` from standing for standard input, which carries the protocol.
        return os.path.join(os.curdir, inside(self._folder, path).relative_to(self._folder))

    def _read(self, path: str, notes: list[str]) -> str:
        return read_for_model(self._inside(path), self._settings.limits, notes.append)


def _with_notes(text: str, notes: Sequence[str]) -> str:
    """A model never sees stderr, so what a command would print there follows the result."""
    more = [f"and {len(notes) - _MOST_NOTES} more notes"] if len(notes) > _MOST_NOTES else []
    return "\n".join([text, *(f"[cogc: {' '.join(note.split())}]" for note in (*notes[:_MOST_NOTES], *more))])


def build_server(*, expand_only: bool = False) -> MCPServer:
    """A server for the current folder. Each tool's definition costs tokens in every request, hence `expand_only`."""
    instructions = _ON_MARKERS if expand_only else f"{_ON_FILES} {_ON_MARKERS}"
    server, tools = MCPServer("cogc", instructions=instructions, version=VERSION, log_level="WARNING"), Tools()
    for name in ("expand",) if expand_only else (*READ_ONLY, *WRITING):
        tool = getattr(tools, name)
        hints = ToolAnnotations(
            read_only_hint=name in READ_ONLY, destructive_hint=False, idempotent_hint=True, open_world_hint=False
        )
        description = single_spaced(tool.__doc__)
        # Structured output would send each text twice.
        server.add_tool(_served(tool), description=description, annotations=hints, structured_output=False)
    return server


def _served(tool: Callable[..., str]) -> Callable[..., str]:
    """Raise cogc's errors as `ToolError`, the only kind whose message the MCP SDK shows to the model."""

    @functools.wraps(tool)
    def call(**arguments: Any) -> str:
        try:
            return encodable(tool(**arguments))
        except CogcError as error:
            raise ToolError(encodable(str(error))) from error

    return call
