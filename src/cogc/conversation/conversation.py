"""`cogc.Conversation`: the whole history in, what to send out. Also the `expand` tool that goes with it."""

import dataclasses
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from cogc.compiler.expand import expand_original
from cogc.compiler.handles import Handle
from cogc.compiler.plugins import Ranker
from cogc.compiler.profiles import Profile
from cogc.conversation.brief import write_brief
from cogc.conversation.fit import Fitted, Fitter
from cogc.conversation.journal import Plan
from cogc.conversation.planner import Policy
from cogc.conversation.state import Bounds, State
from cogc.conversation.tracker import Tracker
from cogc.conversation.turns import turn_messages
from cogc.conversation.wire import FORMATS, Format, detect_format
from cogc.engine import StoreLike, check_budget, resolve_model, resolve_profile, resolve_store, wire
from cogc.errors import CogcError, InputError
from cogc.models.chat import Model
from cogc.settings import ConversationSettings, load_settings
from cogc.text.tokens import Tokenizer

if TYPE_CHECKING:
    from cogc.compiler.package import Package
    from cogc.memory.memory import Memory

_LONGEST_ID = 500


DESCRIPTION = (
    "Return the exact text behind a handle in a [cogc: ...] marker, a page at a time. "
    "Narrow it with lines, such as 10-40, or search it with query."
)
# Well under the size at which clients cut a tool's result.
LARGEST_PAGE = 4000
# A page is not shortened again, so it must leave room for the turns around it.
_PAGE_SHARE, _SMALLEST_PAGE = 0.2, 100


class Conversation:
    """One thread of any length, kept within a budget. Cheap to construct, and safe to share between threads.

    The id only names the thread's state. What is sent depends on the history and the store, so it is the same under
    any id, or none. A history that was sent before goes out as it did then, unless `journal` names another journal.
    """

    def __init__(
        self,
        id: str | None = None,
        *,
        budget: int | None = None,
        profile: str | Profile | None = None,
        tokenizer: str | Tokenizer | None = None,
        ranker: str | Ranker | None = None,
        store: StoreLike | None = None,
        journal: str = "",
        memory: "Memory | None" = None,
        model: str | Model | None = None,
        extraction: Literal["heuristic", "model"] | None = None,
        keep_recent: int | None = None,
        max_result: int | None = None,
        max_constraints: int | None = None,
        max_entities: int | None = None,
        max_actions: int | None = None,
        max_context: int | None = None,
    ) -> None:
        if id is not None and not (isinstance(id, str) and id.isprintable() and 0 < len(id) <= _LONGEST_ID):
            raise InputError(
                f"the conversation's id is {id!r:.60}; give 1 to {_LONGEST_ID} printable characters, or None"
            )
        if not isinstance(journal, str):
            raise InputError(f"journal is {journal!r:.60}; give a name")
        if memory is not None and not hasattr(memory, "recall"):
            raise InputError(f"memory is {memory!r:.60}; give a cogc.Memory")
        settings = load_settings()
        own = _overridden(
            settings.conversation,
            extraction=extraction,
            keep_recent=keep_recent,
            max_result=max_result,
            max_constraints=max_constraints,
            max_entities=max_entities,
            max_actions=max_actions,
            max_context=max_context,
        )
        self.id = id
        self._profile = resolve_profile(profile, settings)
        self.budget = check_budget(self._profile.context_budget if budget is None else budget)
        self._store = resolve_store(store, settings)
        self._engine = wire(settings, profile=profile, tokenizer=tokenizer, ranker=ranker, store=self._store)
        self._policy = Policy(
            self.budget, own.keep_recent, own.max_result, memory.settings.budget_tokens if memory else 0
        )
        model = model or own.model or None
        uses_model = own.extraction == "model" or (own.extraction is None and model is not None)
        bounds = Bounds(own.max_constraints, own.max_entities, own.max_actions, own.max_context)
        extractor = resolve_model(model, settings) if uses_model else None
        self._tracker = Tracker(self._store, id, bounds, self._engine.ranker, extractor)
        # What one user's memory added to a history must not be replayed to another who sends the same history.
        seed = f"{memory.tier.key if memory else ''}\0{journal}"
        self._fitter = Fitter(self._engine, self._tracker, memory, seed)
        self._lock = threading.Lock()

    def fit(
        self,
        messages: Sequence[Any],
        *,
        system: Any = None,
        tools: Sequence[Any] | None = None,
        format: Format | None = None,
        budget: int | None = None,
        server_held: bool = False,
        fail_open: bool = False,
        commit: bool = True,
    ) -> Fitted:
        """What to send for this history. The caller's messages are never changed.

        `budget` overrides the conversation's, such as to refit after a provider refused the request as too long.
        `server_held` says that the provider holds the earlier turns, so only new results are shortened.
        With `fail_open`, a fault in cogc gives earlier turns as last sent and new ones raw, with `fits=False`.
        Without `commit`, nothing is stored, so the result is good for counting tokens but not for sending.
        """
        if format not in (None, *FORMATS):
            raise InputError(f"format is {format!r}; use one of: {', '.join(FORMATS)}")
        budget = self.budget if budget is None else check_budget(budget)
        with self._lock:
            fitter = self._fitter
            request = fitter.read(messages, system, tools, lenient=fail_open)
            format = format or detect_format(fitter.history.raw)
            server_held = server_held or (format == "responses" and fitter.history.opens_with_result)
            policy = dataclasses.replace(self._policy, budget=budget, server_held=server_held)
            try:
                outcome = fitter.commit(request, policy) if commit else fitter.preview(request, policy)
            except Exception as error:
                if not fail_open:
                    raise
                outcome = fitter.fall_back(error, commit=commit)
            return fitter.result(request, outcome, messages, format, budget, self.expand)

    async def afit(self, messages: Sequence[Any], **options: Any) -> Fitted:
        """`fit`, on a worker thread."""
        import asyncio

        return await asyncio.to_thread(self.fit, messages, **options)

    @property
    def state(self) -> State:
        """The thread's bounded state, as the store has it."""
        self._need_id("state")
        return self._tracker.saved()[0]

    def update_from_turn(
        self,
        user_message: str | None,
        assistant_message: str | None = None,
        tool_calls: Sequence[Any] | None = None,
        current_task: str | None = None,
    ) -> State:
        """Add one turn to the state, for a caller that keeps no transcript. A call may carry its `result`."""
        self._need_id("update_from_turn")
        if not isinstance(current_task, str | None):
            raise InputError(f"current_task is {current_task!r:.60}; give its text")
        return self._tracker.add_turn(
            turn_messages(user_message, assistant_message, tool_calls or ()), current_task or ""
        )

    async def aupdate_from_turn(self, *turn: Any, **named: Any) -> State:
        """`update_from_turn`, on a worker thread."""
        import asyncio

        return await asyncio.to_thread(self.update_from_turn, *turn, **named)

    def update_from_history(self, messages: Sequence[Any]) -> State:
        """Bring the state up to date with a history that something else sends. Nothing is fitted or journalled."""
        with self._lock:
            self._fitter.read(messages, None, None)
            return self._tracker.follow(self._fitter.history, Plan())

    def brief(self, *, budget: int = 1000) -> str:
        """The state as text for a prompt, rules first. Empty if there is nothing to say."""
        return write_brief(self.state, check_budget(budget), self._engine)

    def package(self, messages: Sequence[Any]) -> "Package":
        """The history compiled for another agent, within the budget. Its `to_packet()` is what to hand over."""
        from cogc.compiler.pipeline import compile_package
        from cogc.conversation.handover import handover_request

        with self._lock:
            history = self._fitter.read(messages, None, None).history
            request = handover_request(self._tracker.follow(history, Plan()), history.messages)
        return compile_package(request, self._profile, self.budget, self._engine)

    def expand(self, handle: str, *, lines: str | None = None, query: str = "", budget: int | None = None) -> str:
        """The exact text behind a handle. It takes what `cogc.expand` takes."""
        original = self._store.get(Handle.parse(handle).name)
        budget = None if budget is None else check_budget(budget)
        return expand_original(original, handle, self._engine, lines=lines, query=query, budget=budget)

    def _need_id(self, what: str) -> None:
        if self.id is None:
            raise InputError(f"{what} needs a conversation with an id; give one, as in Conversation('thread-1')")


def _overridden(settings: ConversationSettings, **arguments: object) -> ConversationSettings:
    given = {name: value for name, value in arguments.items() if value is not None}
    try:
        return msgspec.convert(msgspec.structs.asdict(settings) | given, ConversationSettings, strict=False)
    except msgspec.ValidationError as error:
        name = str(error).rpartition("$.")[2].strip("`")
        wanted = "heuristic or model" if name == "extraction" else str(error).partition(" - ")[0].lower()
        raise InputError(f"{name} is {given.get(name)!r}; {wanted}") from error


def expand_tool(conversation: Conversation) -> Callable[..., str]:
    """A plain function whose name, docstring and signature define the tool. A conversation knows it by its name."""
    page = min(LARGEST_PAGE, max(_SMALLEST_PAGE, int(_PAGE_SHARE * conversation.budget)))

    def expand(handle: str, lines: str = "", query: str = "") -> str:
        try:
            return conversation.expand(handle, lines=lines or None, query=query, budget=page)
        except CogcError as error:
            # The model can mend a mistyped handle, whereas an exception would end most frameworks' run.
            return f"Error: {error}"

    expand.__doc__ = DESCRIPTION
    return expand
