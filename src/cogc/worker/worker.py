"""`cogc.Worker`: a small agent loop, for those with no framework."""

import asyncio
import os
import secrets
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from cogc.compiler.plugins import Ranker
from cogc.compiler.profiles import Profile
from cogc.conversation.conversation import Conversation, expand_tool
from cogc.engine import StoreLike, check_budget, resolve_model, resolve_profile, resolve_store, wire
from cogc.errors import InputError
from cogc.memory.entries import Entry, check_strings, digest
from cogc.memory.memory import Memory
from cogc.memory.projects import LOCAL_SCOPE
from cogc.models.chat import Model
from cogc.settings import load_settings
from cogc.text.tokens import Tokenizer
from cogc.worker import lessons
from cogc.worker.cache import Cache
from cogc.worker.hooks import Hooks
from cogc.worker.persona import read_persona
from cogc.worker.tasks import Start, Task, TaskStore
from cogc.worker.tools import TaskFolder, Tool
from cogc.worker.turn import Answer, WorkerTurn

_OWN_TOOLS = ("expand", "read_skill", "list_files", "read_file")


class Worker:
    """An agent that stays within a budget and remembers. Its tasks are in the store, so they outlive the process.

    Args:
        model: A `Model`, or the name of one at the settings' endpoint.
        tools: Plain or async functions. Each one's name, docstring and annotations describe it to the model.
        home: The worker's folder, which may hold IDENTITY.md, INSTRUCTIONS.md, skills/ and hooks.toml.
        name: The name of its memory and its tasks. By default that of its folder.
        identity: Who it is, in place of IDENTITY.md.
        instructions: How it works, in place of INSTRUCTIONS.md.
        budget: The most tokens for one request. By default the profile's.
        max_steps: The most model calls in one turn.
        memory: Whether it learns from its owner's messages and recalls them.
        extraction: `model` lets the model add to a task's state, and `heuristic` does not.
        cache: For each read-only tool that it names, the seconds for which a result also answers similar calls.
        profile: The model's profile, or its name.
        tokenizer: As for `compile`.
        ranker: As for `compile`.
        store: A `Store`, or its folder or URL. By default the one that the settings name.

    Raises:
        InputError: An argument cannot be used, such as a tool whose parameters JSON cannot hold.

    Example:
        >>> import asyncio
        >>> class Echo:
        ...     name = "echo"
        ...     def chat(self, messages, **options):
        ...         return cogc.Reply("Done.")
        >>> asyncio.run(cogc.Worker(Echo()).run("Tidy up.")).text
        'Done.'
    """

    def __init__(
        self,
        model: str | Model | None = None,
        *,
        tools: Iterable[Callable[..., Any]] = (),
        home: str | os.PathLike[str] | None = None,
        name: str | None = None,
        identity: str | None = None,
        instructions: str | None = None,
        budget: int | None = None,
        max_steps: int = 50,
        memory: bool = True,
        extraction: Literal["heuristic", "model"] | None = None,
        cache: Mapping[str, float] | None = None,
        profile: str | Profile | None = None,
        tokenizer: str | Tokenizer | None = None,
        ranker: str | Ranker | None = None,
        store: StoreLike | None = None,
    ) -> None:
        check_strings(name=name or "", identity=identity or "", instructions=instructions or "")
        if not isinstance(memory, bool):
            raise InputError(f"memory is {memory!r:.60}; give True or False, since each owner's is opened by name")
        if extraction not in (None, "heuristic", "model"):
            raise InputError(f"extraction is {extraction!r:.60}; give heuristic or model")
        if not (isinstance(max_steps, int) and max_steps > 0):
            raise InputError(f"max_steps is {max_steps!r:.60}; give a positive whole number")
        if not isinstance(tools, Iterable):
            raise InputError(f"tools is {tools!r:.60}; give a list of functions")
        self._settings = settings = load_settings()
        self.model = resolve_model(model, settings)
        self._home = None if home is None else _folder(home, "home")
        self.name = name if name is not None else self._home.name if self._home else ""
        self.budget = check_budget(resolve_profile(profile, settings).context_budget if budget is None else budget)
        self._identity, self._instructions = identity, instructions
        self._max_steps, self._remembers, self._extraction = max_steps, memory, extraction
        self._tools = _by_name(map(Tool, tools))
        self._lifetimes = _checked_lifetimes(cache or {}, self._tools)
        self._store, self._project = resolve_store(store, settings), Path.cwd()
        # If the caller gave no store and `memory.dir` is set, memory gets None, so that it opens its own store there.
        self._memory_store = None if store is None and settings.memory.dir else self._store
        self._wiring: dict[str, Any] = {"profile": profile, "tokenizer": tokenizer, "ranker": ranker}
        self._engine = wire(settings, store=self._store, **self._wiring)
        self._locks: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    async def run(
        self,
        text: str,
        *,
        thread_id: str | None = None,
        owner: str = LOCAL_SCOPE,
        goal: str = "",
        folder: str | os.PathLike[str] | None = None,
    ) -> Answer:
        """Take one turn of a task, or start one: ask the model and run its calls until it answers.

        Args:
            text: The user's message.
            thread_id: The task to go on with. By default a new one starts.
            owner: Whose task and memory it is.
            goal: What a new task is for. It is repeated near the end of each request.
            folder: A folder whose files the model may read in a new task.

        Raises:
            InputError: The text is empty, or the goal or folder differs from the task's own.
            ModelError: The model failed. The same call can be made again.
        """
        check_strings(text=text, goal=goal)
        if not text.strip():
            raise InputError("the text is empty; give the user's message")
        thread_id = secrets.token_hex(4) if thread_id is None else thread_id
        key = self._key(thread_id, owner)

        def prepare() -> tuple[WorkerTurn, str]:
            task = self._task(key, goal, "" if folder is None else str(_folder(folder, "folder")))
            memory = self.memory(owner) if self._remembers else None
            procedure = lessons.offered_procedure(memory, task, text) if memory else ""
            return self._turn(task, thread_id, owner, memory), procedure

        async with self._locks.setdefault(key, asyncio.Lock()):
            turn, procedure = await asyncio.to_thread(prepare)
            return await turn.run(text, procedure, self._max_steps)

    async def propose(
        self, thread_id: str, *, kind: Literal["procedure", "note"] = "procedure", owner: str = LOCAL_SCOPE
    ) -> Entry | None:
        """Put up for review what a task that succeeded can teach.

        Args:
            thread_id: The finished task.
            kind: `procedure` for the calls that worked, or `note` for one sentence by the model.
            owner: Whose task it is.

        Returns:
            The proposal, or None if it is known already or was rejected.

        Raises:
            InputError: There is no such task, it ended without an answer, or it has no usable steps.
            ModelError: The model's note is cut off, or has a value that the task never saw.
        """
        if kind not in ("procedure", "note"):
            raise InputError(f"kind is {kind!r}; use procedure or note")
        return await asyncio.to_thread(self._propose, thread_id, kind, owner)

    def memory(self, owner: str = LOCAL_SCOPE) -> Memory:
        """The memory that this worker uses for an owner.

        Args:
            owner: Whose memory. The default is the project's, as `cogc memory` opens it.
        """
        options = {"worker": self.name, "store": self._memory_store, **self._wiring}
        if owner == LOCAL_SCOPE:
            return Memory.for_project(self._project, **options)
        return Memory(owner, folder=self._project, **options)

    def _key(self, thread_id: str, owner: str) -> str:
        for name, value in (("thread_id", thread_id), ("owner", owner)):
            if not (isinstance(value, str) and value.strip() and value.isprintable()):
                raise InputError(f"{name} is {value!r:.60}; give a name of printable characters")
        return f"task-{digest(self.name, owner, thread_id)}"

    def _task(self, key: str, goal: str, folder: str) -> Task:
        if (task := Task.load(store := TaskStore.of(self._store, key))) is None:
            persona = read_persona(self._home, self._identity, self._instructions, self._settings.limits)
            return Task(store, Start(persona, goal, folder))
        for name, given, fixed in (("goal", goal, task.start.goal), ("folder", folder, task.start.folder)):
            if given and given != fixed:
                raise InputError(f"this thread started with the {name} {fixed!r}; start a new one for {given!r}")
        return task

    def _conversation(self, task: Task, thread: str | None, memory: Memory | None) -> Conversation:
        extractor = self._settings.conversation.model or self.model
        options = {"model": extractor, "extraction": self._extraction, "memory": memory, **self._wiring}
        # Each task has its own journal. Otherwise two tasks that start alike would be sent each other's handles.
        return Conversation(
            thread, budget=self.budget, store=task.store, journal=task.store.task, fit_preamble=True, **options
        )

    def _turn(self, task: Task, thread_id: str, owner: str, memory: Memory | None) -> WorkerTurn:
        start, limits = task.start, self._settings.limits
        conversation = self._conversation(task, task.store.task, memory)
        own = [expand_tool(conversation)]
        if start.persona.skills:
            own.append(start.persona.read_skill)
        if start.folder:
            files = TaskFolder(Path(start.folder), limits)
            own += [files.list_files, files.read_file]
        tools = self._tools | {tool.name: tool for tool in map(Tool, own)}
        about = {"worker": self.name, "owner": owner, "thread_id": thread_id, "folder": start.folder}
        scope = digest(self.name, owner, str(self._project), start.folder)
        cache = Cache(self._store, self._engine.ranker, scope, self._lifetimes)
        engine = replace(self._engine, keep=task.store.put)
        hooks = Hooks(self._home, limits, about)
        return WorkerTurn(thread_id, task, self.model, conversation, engine, tools, hooks, cache)

    def _propose(self, thread_id: str, kind: str, owner: str) -> Entry | None:
        if (task := Task.load(TaskStore.of(self._store, self._key(thread_id, owner)))) is None:
            raise InputError(f"there is no thread {thread_id!r} of the owner {owner!r}; check both names")
        if not task.is_answered:
            raise InputError(f"the thread {thread_id} ended without an answer; finish it before learning from it")
        if kind == "procedure":
            lesson = lessons.steps_that_worked(task, thread_id)
        else:
            account = self._conversation(task, None, None).package(task.messages).text
            lesson = lessons.note_by_model(task, thread_id, self.model, account)
        return self.memory(owner).propose(
            lesson.text, by=self.name or self.model.name, steps=lesson.steps, sources=lesson.sources
        )


def _folder(path: str | os.PathLike[str], name: str) -> Path:
    if not (isinstance(path, str | os.PathLike) and os.path.isdir(folder := os.path.expanduser(path))):
        raise InputError(f"{name} is {str(path)!r}, which is not a folder; make it, or name another")
    return Path(folder).resolve()


def _by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in tools:
        if tool.name in named or tool.name in _OWN_TOOLS:
            raise InputError(f"the worker has a tool named {tool.name} already; rename the function")
        named[tool.name] = tool
    return named


def _checked_lifetimes(cache: Mapping[str, float], tools: Mapping[str, Tool]) -> dict[str, float]:
    if not isinstance(cache, Mapping):
        raise InputError(f"cache is {cache!r:.60}; give seconds by a tool's name, as in {{'search': 600}}")
    for name, seconds in cache.items():
        if name not in tools:
            raise InputError(f"cache names {name!r}, which is not a tool; use: {', '.join(tools) or 'none'}")
        if not (isinstance(seconds, int | float) and seconds > 0):
            raise InputError(f"cache gives {name} a lifetime of {seconds!r}; give a positive number of seconds")
    return dict(cache)
