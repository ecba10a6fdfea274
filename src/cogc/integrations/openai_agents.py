"""The OpenAI Agents SDK: an input filter that keeps a run within a budget."""

from collections.abc import Awaitable, Callable
from typing import Any

from cogc.conversation.conversation import expand_tool
from cogc.engine import StoreLike, resolve_store
from cogc.errors import InputError, require_extra
from cogc.integrations.translation import conversations_by_model, model_name, reported
from cogc.settings import load_settings

require_extra("openai-agents", "agents")

from agents import Agent, FunctionTool, RunContextWrapper, Tool, function_tool
from agents.run import CallModelData, ModelInputData

__all__ = ["input_filter"]

# On an `expand` tool of ours: the store and tenant that it reads, and the budget that it pages for.
_SERVES = "cogc_serves"


def input_filter(
    *agents: Agent[Any], store: StoreLike | None = None, **options: Any
) -> Callable[[CallModelData[Any]], Awaitable[ModelInputData]]:
    """A `call_model_input_filter` that fits each request to the budget.

    Args:
        *agents: The agents that will run. A filter cannot offer tools, so `expand` is added to these and to the agents
            in their `handoffs`.
        store: Where originals are kept. By default, the store of the settings.
        **options: The other arguments of `cogc.Conversation`. `target` is by default the name of each agent's model.

    Returns:
        The filter, for `RunConfig`.

    Raises:
        InputError: No agent is given, or one already has another tool named `expand`.

    Example:
        >>> from agents import RunConfig
        >>> config = RunConfig(call_model_input_filter=input_filter(Agent(name="helper"), budget=8000))
    """
    if not agents or not all(isinstance(agent, Agent) for agent in agents):
        raise InputError("input_filter needs the agent that will be run, as in input_filter(agent, budget=8000)")
    store = resolve_store(store, load_settings())
    for_model = conversations_by_model(options | {"store": store})
    conversation = for_model("")
    expand = function_tool(expand_tool(conversation), strict_mode=False)
    setattr(expand, _SERVES, ((store.database.location, store.tenant), conversation.budget))
    for agent in _with_handoffs(agents):
        _equip(agent, expand)

    async def fit(call: CallModelData[Any]) -> ModelInputData:
        given = call.model_data
        tools = [_definition(tool) for tool in await call.agent.get_all_tools(RunContextWrapper(call.context))]
        own = for_model(model_name(call.agent.model))
        fitted = await own.afit(given.input, system=given.instructions, tools=tools, format="responses")
        return ModelInputData(input=reported(fitted), instructions=given.instructions)

    return fit


def _with_handoffs(agents: tuple[Agent[Any], ...]) -> list[Agent[Any]]:
    """Agents may hand off to each other in a circle."""
    found: dict[int, Agent[Any]] = {}
    pending = list(agents)
    while pending:
        if id(agent := pending.pop()) not in found:
            found[id(agent)] = agent
            pending += [other for other in agent.handoffs if isinstance(other, Agent)]
    return list(found.values())


def _equip(agent: Agent[Any], expand: FunctionTool) -> None:
    """The SDK refuses a change of tools while an agent runs, so one that would serve as well is left in place."""
    present = next((tool for tool in agent.tools if tool.name == expand.name), None)
    has, wanted = getattr(present, _SERVES, None), getattr(expand, _SERVES)
    if present is not None and has is None:
        raise InputError(f"the agent {agent.name} has a tool named expand already; rename it")
    if has is not None and has[0] != wanted[0]:
        raise InputError(f"the agent {agent.name} expands from another store or tenant; make an agent for each")
    if has != wanted:
        # A new list, since an agent's clones share the old one.
        agent.tools = [*(tool for tool in agent.tools if tool is not present), expand]


def _definition(tool: Tool) -> dict[str, Any]:
    if not isinstance(tool, FunctionTool):
        return {"type": tool.name}
    function = {"name": tool.name, "description": tool.description, "parameters": tool.params_json_schema}
    return {"type": "function", "function": function | {"strict": tool.strict_json_schema}}
