"""`cogc.Conversation`, which turns a whole history into the request to send, and the `expand` tool for it."""

import dataclasses
import functools
import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from cogc.compiler.expand import expand_original
from cogc.compiler.handles import Handle, Original, name_only
from cogc.compiler.plugins import Ranker
from cogc.compiler.profiles import Profile
from cogc.conversation.checkpoint.brief import write_brief
from cogc.conversation.fitted import Fitted
from cogc.conversation.history.authors import interpret
from cogc.conversation.history.declared import Declared
from cogc.conversation.history.history import History
from cogc.conversation.history.meter import Meter, Sizes
from cogc.conversation.history.steps import turn_messages
from cogc.conversation.history.tools import toolbox
from cogc.conversation.history.wire import FORMATS, Format
from cogc.conversation.plan.journal import Journal, Plan
from cogc.conversation.plan.learning import Learner
from cogc.conversation.plan.outgoing import Outgoing, Rendered
from cogc.conversation.plan.planner import gated_plan
from cogc.conversation.plan.preamble import is_due
from cogc.conversation.plan.recall import Finder, capture
from cogc.conversation.plan.turn import Policy, Turn
from cogc.conversation.preamble.preamble import Preamble
from cogc.conversation.state.state import Bounds, State
from cogc.conversation.state.tracker import Tracker
from cogc.engine import StoreLike, check_budget, resolve_model, resolve_profile, resolve_store, resolve_tokenizer, wire
from cogc.errors import CogcError, InputError
from cogc.models.cache import cache_markers, find_cache
from cogc.models.catalog import ModelFacts, find_model
from cogc.models.chat import Model, Usage
from cogc.settings import ConversationSettings, load_settings
from cogc.store.handles import missing_originals
from cogc.text.tokens import Tokenizer

if TYPE_CHECKING:
    from cogc.compiler.package import Package
    from cogc.memory.memory import Memory

_LONGEST_ID = 500

DESCRIPTION = (
    "Return the exact text behind a handle in a [cogc: ...] marker, a page at a time. "
    "Narrow it with lines, such as 10-40, or search it with query."
)
# The most tokens that one `expand` call returns. It is well under the size at which clients cut a tool's result.
LARGEST_PAGE = 4000
# A page is not shortened again, so it takes only `_PAGE_SHARE` of the budget and leaves the rest for the turns.
_PAGE_SHARE, _SMALLEST_PAGE = 0.2, 100


@dataclasses.dataclass(frozen=True)
class _Planned:
    """A plan, its messages, and what making it produced."""

    plan: Plan
    messages: list[Any]
    # The extraction model's token usage.
    usage: Usage = dataclasses.field(default_factory=Usage)
    # The handles that were stored while planning.
    cleared: tuple[str, ...] = ()
    # Unlike the plan's own warnings, these are not journalled, so a retry does not repeat them.
    warnings: tuple[str, ...] = ()
    failed: bool = False


class Conversation:
    """One thread of any length, kept within a budget. Cheap to construct, and safe to share between threads.

    The id only names the thread's state. What is sent depends on the history and the store, so it is the same under
    any id, or none. A history that was sent before goes out as it did then, unless `journal` names another journal.

    Args:
        id: The thread's name, which `state`, `brief` and `update_from_turn` need.
        budget: The most tokens that a request may have. By default the profile's.
        profile: A model profile or its name.
        tokenizer: A tokenizer or its name, in place of the target's or the profile's.
        ranker: What ranks text for a query: "lexical", "semantic" or your own.
        store: Where the journal and the originals are kept. By default the user's store.
        journal: The journal's name.
        memory: A `Memory` that reads the user's messages, and whose entries are added to requests.
        model: A model that adds to the state.
        extraction: "heuristic" or "model". By default "model" if there is one.
        keep_recent: The fewest turns that a checkpoint leaves exact, while they fit.
        max_result: The most tokens for a new tool result. By default a share of the budget.
        max_constraints: The bound on the state's rules.
        max_entities: The bound on its files and values.
        max_actions: The bound on its calls.
        max_context: The bound on its requests, questions, decisions and facts.
        economy: Whether to rewrite below the budget too, when that makes the bill smaller.
        target: The name of the model that the requests go to, for its token rate and its cache's prices.
        expand_command: A shell command that prints a handle's text, such as `cogc expand`. Markers offer it to an agent
            that has a shell and no `expand` tool.
        delegated: Whether this is a subagent's thread. Its user role is then the parent agent's, and makes no rule or
            memory.
        fit_preamble: Whether to shorten the tools, and if need be the system text, when they take over half of the
            budget. You must then send the result's `system` and `tools` too.

    Raises:
        InputError: An argument or a setting has the wrong type or value.
        StoreError: The store cannot be opened.

    Example:
        >>> conversation = cogc.Conversation("thread-1", budget=4000)
        >>> conversation.fit([{"role": "user", "content": "Hello."}]).fits
        True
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
        economy: bool | None = None,
        target: str | ModelFacts | None = None,
        expand_command: str = "",
        delegated: bool = False,
        fit_preamble: bool = False,
    ) -> None:
        if id is not None and not (isinstance(id, str) and id.isprintable() and 0 < len(id) <= _LONGEST_ID):
            raise InputError(
                f"the conversation's id is {id!r:.60}; give 1 to {_LONGEST_ID} printable characters, or None"
            )
        if not isinstance(fit_preamble, bool):
            raise InputError(f"fit_preamble is {fit_preamble!r:.60}; give True or False")
        if not isinstance(journal, str):
            raise InputError(f"journal is {journal!r:.60}; give a name")
        if not (isinstance(expand_command, str) and expand_command.isprintable() and "]" not in expand_command):
            raise InputError(f"expand_command is {expand_command!r:.60}; give a command such as 'cogc expand'")
        if not isinstance(target, str | ModelFacts | None):
            raise InputError(f"target is {target!r:.60}; give the name of the model that the requests go to")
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
            economy=economy,
        )
        self.id, self.economy, self._fits_preamble = id, own.economy, fit_preamble
        self._target = target if isinstance(target, ModelFacts) else find_model(target or "", settings.models)
        self._profile = resolve_profile(profile, settings)
        self.budget = check_budget(self._profile.context_budget if budget is None else budget)
        self._store = resolve_store(store, settings)
        tokenizer = resolve_tokenizer(tokenizer, self._profile, self._target)
        self._engine = wire(settings, profile=profile, tokenizer=tokenizer, ranker=ranker, store=self._store)
        for_memory = memory.settings.budget_tokens if memory else 0
        self._policy = Policy(
            self.budget,
            own.keep_recent,
            own.max_result,
            for_memory,
            self._target.needs_thinking,
            expand_command=expand_command,
        )
        model = model or own.model or None
        uses_model = own.extraction == "model" or (own.extraction is None and model is not None)
        bounds = Bounds(own.max_constraints, own.max_entities, own.max_actions, own.max_context)
        extractor = resolve_model(model, settings) if uses_model else None
        self._tracker = Tracker(self._store, id, bounds, self._engine.ranker, extractor, toolbox(settings))
        # What one user's memory added to a history must not be replayed to another who sends the same history.
        seed = f"{memory.tier.key if memory else ''}\0{journal}"
        self._history = History(seed, toolbox(settings), is_delegated=delegated)
        self._journal, self._memory, self._sizes = Journal(self._store), memory, Sizes(Meter(self._engine.tokenizer))
        self._finder = Finder(self._history, self._engine.ranker)
        self._rendered, self._lock = Rendered(), threading.Lock()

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
        economy: bool | None = None,
        now: float | None = None,
        cache_control: Mapping[str, Any] | None = None,
        tool_choice: Any = None,
    ) -> Fitted:
        """What to send for this history.

        Args:
            messages: OpenAI Chat messages, OpenAI Responses items or Anthropic messages. They are never changed.
            system: The system text that goes beside the messages. It counts against the budget.
            tools: The tool definitions. They count too.
            format: `chat`, `responses` or `anthropic`. By default it is detected.
            budget: Overrides the conversation's, such as after a provider refused the request as too long.
            server_held: The provider holds the earlier turns, so only new results are shortened.
            fail_open: If cogc or its store fails, return earlier turns as last sent and new ones raw.
            commit: If false, nothing is stored. The result is then good for counting tokens, but not for sending.
            economy: Overrides the conversation's for this request.
            now: The time of the request in seconds, which tells whether the cache has expired. By default, the clock.
            cache_control: The cache marker of the request as a whole, if it has one.
            tool_choice: The request's `tool_choice`. A tool that it names is never shortened.

        Returns:
            The messages to send, with their size and any warnings.

        Raises:
            InputError: A message or an argument cannot be read.
            StoreError: The store cannot be used, and `fail_open` is false.

        Example:
            >>> fitted = cogc.Conversation(budget=4000).fit([{"role": "user", "content": "Hello."}])
            >>> fitted.messages, fitted.fits
            ([{'role': 'user', 'content': 'Hello.'}], True)
        """
        _check_request(format, economy, now)
        budget = self.budget if budget is None else check_budget(budget)
        with self._lock:
            request = self._read(messages, system, tools, format, cache_control, lenient=fail_open)
            history = request.history
            if self._fits_preamble:
                given = Preamble(history, request.meter, system, tools, tool_choice)
                request = dataclasses.replace(request, given=given)
            uses_economy = self.economy if economy is None else economy
            policy = dataclasses.replace(
                self._policy,
                budget=budget,
                server_held=server_held or (request.format == "responses" and history.opens_with_result),
                now=time.time() if now is None else now,
                cache=find_cache(self._target, history.raw, [tools, system], cache_control) if uses_economy else None,
            )
            try:
                planned = self._plan(request, messages, policy, commit=commit)
            except Exception as error:
                if not fail_open:
                    raise
                plan = self._journal.fall_back(history, commit=commit)
                warning = f"new turns go out unshortened, since cogc failed: {type(error).__name__}: {error}"
                planned = _Planned(plan, request.messages(messages, plan), warnings=(warning,), failed=True)
            fitted = dataclasses.replace(self._receipt(request, planned, budget), system=system, tools=tools)
            return _with_preamble(fitted, request, planned.plan)

    def _read(
        self,
        messages: Sequence[Any],
        system: Any = None,
        tools: Any = None,
        format: Format | None = None,
        cache_control: Mapping[str, Any] | None = None,
        *,
        lenient: bool = False,
    ) -> Outgoing:
        """Take in the history, and count the messages that are new."""
        history = self._history
        self._sizes.follow(history.messages, history.follow(messages, lenient=lenient))
        preamble = self._sizes.meter.preamble(system, tools, history.messages)
        declared = Declared(tools, history.messages, history.tools)
        beside = tuple(cache_markers([tools, system]))
        if not history.has_only_grown:
            self._rendered = Rendered()
        format = format or history.format
        return Outgoing(history, self._sizes, preamble, declared, format, self._rendered, beside, cache_control)

    def _plan(self, request: Outgoing, given: Sequence[Any], policy: Policy, *, commit: bool) -> _Planned:
        """The journalled plan if this is a retry, or else a new one."""
        history = self._history
        last = self._journal.latest(history, commit=commit)
        new = range(last.length, len(history))
        if request.is_answered_by(last, policy.budget) and not is_due(request, policy, last, new):
            planned = _Planned(last, request.messages(given, last))
        else:
            planned = self._new_plan(request, given, policy, last, commit=commit)
        if commit and self.id is not None:
            self._tracker.record(history, planned.plan)
        return planned

    def _new_plan(
        self, request: Outgoing, given: Sequence[Any], policy: Policy, last: Plan, *, commit: bool
    ) -> _Planned:
        """Plan a request, and journal it. A preview stores nothing and asks no model."""
        history, learner = self._history, Learner(self._store)
        tracker = self._tracker if commit else dataclasses.replace(self._tracker, model=None)
        handles: list[str] = []
        state: State | None = None
        usage = Usage()

        def keep(original: Original) -> str:
            handles.append(self._journal.keep(history, original) if commit else name_only(original))
            return handles[-1]

        def whole_state() -> State:
            """Only a fold needs the state, and with a model it costs a call. So it is worked out at most once."""
            nonlocal state, usage
            if state is None:
                state, usage = tracker.at_checkpoint(history, last)
            return state

        engine = dataclasses.replace(self._engine, keep=keep)
        turn = Turn(request, last, policy, engine, self._finder, self._memory, whole_state, learner.factor_for)
        missing = functools.partial(missing_originals, self._store) if commit else lambda _: ()
        plan, messages = gated_plan(turn, given, missing)
        planned = _Planned(plan, messages, usage, tuple(dict.fromkeys(handles)))
        if not commit:
            return planned
        if state is None and plan.is_rewrite:
            state = tracker.state_at(history, last)
        return self._commit(request, given, planned, last, state, learner)

    def _commit(
        self,
        request: Outgoing,
        given: Sequence[Any],
        planned: _Planned,
        last: Plan,
        state: State | None,
        learner: Learner,
    ) -> _Planned:
        """Journal a new plan, and bring the tools' factors and memory up to date. The first writer's plan wins."""
        history = self._history
        plan = self._journal.commit(history, planned.plan, state, refit=last.length == len(history))
        if plan is not planned.plan:
            planned = _Planned(plan, request.messages(given, plan), usage=planned.usage)
        elif not self._policy.max_result:
            learner.learn(history, last)
        if self._memory is None:
            return planned
        try:
            notices = capture(self._memory, history, range(last.length, len(history)), self.id)
        except CogcError as error:
            notices = (f"nothing was captured to memory: {error}",)
        return dataclasses.replace(planned, warnings=planned.warnings + notices)

    def _receipt(self, request: Outgoing, planned: _Planned, budget: int) -> Fitted:
        plan, size = planned.plan, request.size(planned.plan)
        overflow = () if size <= budget or planned.failed else (_overflow(request, plan, budget),)
        return Fitted(
            messages=planned.messages,
            fits=size <= budget and not planned.failed,
            id=request.history.digests[-1].hex()[:16],
            format=request.format,
            budget=budget,
            tokens_before=request.preamble + request.sizes.whole[-1],
            tokens_after=size,
            cached_before=request.preamble + request.sizes.whole[plan.previous] if plan.previous else 0,
            cached_after=request.cached(plan),
            checkpoint=plan.is_rewrite,
            failed=planned.failed,
            warnings=plan.warnings + planned.warnings + overflow,
            model_usage=planned.usage,
            expand=self.expand,
            cleared=planned.cleared,
            checkpoint_text=plan.fold.text if plan.fold else "",
        )

    async def afit(self, messages: Sequence[Any], **options: Any) -> Fitted:
        """`fit` on a worker thread, with the same `messages` and `options`."""
        import asyncio

        return await asyncio.to_thread(self.fit, messages, **options)

    @property
    def state(self) -> State:
        """The thread's bounded state, as the store has it."""
        self._need_id("state")
        return self._tracker.saved()

    def update_from_turn(
        self,
        user_message: str | None,
        assistant_message: str | None = None,
        tool_calls: Sequence[Any] | None = None,
        current_task: str | None = None,
    ) -> State:
        """Add one turn to the state, for a caller that keeps no transcript.

        Args:
            user_message: What the user said, if anything.
            assistant_message: The reply.
            tool_calls: The calls that were made. Each may carry its `result`.
            current_task: What is being worked on now.

        Returns:
            The new state.

        Raises:
            InputError: The conversation has no id, or an argument cannot be read.
        """
        self._need_id("update_from_turn")
        if not isinstance(current_task, str | None):
            raise InputError(f"current_task is {current_task!r:.60}; give its text")
        turn = turn_messages(user_message, assistant_message, tool_calls or ())
        turn = [interpret(each, self._history.tools, is_delegated=self._history.is_delegated) for each in turn]
        return self._tracker.add_turn(turn, current_task or "")

    async def aupdate_from_turn(self, *turn: Any, **named: Any) -> State:
        """`update_from_turn` on a worker thread. `turn` and `named` are its positional and named arguments."""
        import asyncio

        return await asyncio.to_thread(self.update_from_turn, *turn, **named)

    def update_from_history(self, messages: Sequence[Any]) -> State:
        """Return the state, brought up to date with `messages` that something else sends. Nothing is journalled."""
        with self._lock:
            return self._tracker.follow(self._read(messages).history)

    def brief(self, *, budget: int = 1000) -> str:
        """The state as text for a prompt, rules first, within `budget` tokens. Empty if there is nothing to say."""
        return write_brief(self.state, check_budget(budget), self._engine)

    def package(self, messages: Sequence[Any]) -> "Package":
        """The `messages` compiled for another agent, within the budget. Its `to_packet()` is what to hand over."""
        from cogc.compiler.pipeline import compile_package
        from cogc.conversation.checkpoint.brief import handover_request

        with self._lock:
            history = self._read(messages).history
            request = handover_request(self._tracker.follow(history), history.messages)
        return compile_package(request, self._profile, self.budget, self._engine)

    def expand(self, handle: str, *, lines: str | None = None, query: str = "", budget: int | None = None) -> str:
        """The exact text behind a `handle`. `lines`, `query`, `budget` and the errors are those of `cogc.expand`."""
        original = self._store.get(Handle.parse(handle).name)
        budget = None if budget is None else check_budget(budget)
        return expand_original(original, handle, self._engine, lines=lines, query=query, budget=budget)

    def _need_id(self, what: str) -> None:
        if self.id is None:
            raise InputError(f"{what} needs a conversation with an id; give one, as in Conversation('thread-1')")


def _check_request(format: object, economy: object, now: object) -> None:
    if format not in (None, *FORMATS):
        raise InputError(f"format is {format!r}; use one of: {', '.join(FORMATS)}")
    if not isinstance(economy, bool | None):
        raise InputError(f"economy is {economy!r:.60}; give True or False")
    if now is not None and not (isinstance(now, int | float) and math.isfinite(now)):
        raise InputError(f"now is {now!r:.60}; give the time in seconds, as time.time() does")


def _with_preamble(fitted: Fitted, request: Outgoing, plan: Plan) -> Fitted:
    if (given := request.given) is None:
        return fitted
    fitted = dataclasses.replace(fitted, preamble_before=given.tokens, preamble_after=given.tokens)
    if (shortened := request.shortened(plan)) is None:
        return fitted
    system, tools = given.sent_system(shortened), given.sent_tools(shortened)
    return dataclasses.replace(fitted, system=system, tools=tools, preamble_after=given.tokens - shortened.saved)


def _overflow(request: Outgoing, plan: Plan, budget: int) -> str:
    opening = request.size(msgspec.structs.replace(plan, fold=None), request.history.opening)
    return (
        f"the request takes {request.size(plan):,} tokens of a budget of {budget:,} and cannot shrink further: the "
        f"system text, tools and task take {opening:,}, and the newest user message, the newest calls and the "
        "checkpoint's frame are protected; raise the budget, or shorten those"
    )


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
