"""The OpenAI Agents SDK: an input filter that keeps a run within a budget."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from cogc.engine import StoreLike, resolve_store
from cogc.errors import InputError, require_extra
from cogc.integrations.translation import Fitter, function_definition
from cogc.settings import load_settings

require_extra("openai-agents", "agents")

from agents import Agent, FunctionTool, RunContextWrapper, Tool, function_tool
from agents.run import CallModelData, ModelInputData

__all__ = ["input_filter"]

# The attribute that marks cogc's own `expand` tool. It holds the tool's store and tenant, and its budget.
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
    fitter = Fitter(options | {"store": store})
    expand = function_tool(fitter.expand, strict_mode=False)
    setattr(expand, _SERVES, ((store.database.location, store.tenant), fitter.conversation.budget))
    # Agents may hand off to each other in a circle.
    reached = list(agents)
    for agent in reached:
        _equip(agent, expand)
        reached += [each for each in agent.handoffs if isinstance(each, Agent) and id(each) not in map(id, reached)]

    async def fit(call: CallModelData[Any]) -> ModelInputData:
        given, model = call.model_data, call.agent.model
        tools = [_definition(tool) for tool in await call.agent.get_all_tools(RunContextWrapper(call.context))]
        sent = await asyncio.to_thread(fitter.fit, model, given.input, given.instructions, tools, "responses")
        return ModelInputData(input=sent, instructions=given.instructions)

    return fit


def _equip(agent: Agent[Any], expand: FunctionTool) -> None:
    """Add `expand` to an agent. An equivalent one is left in place: the SDK refuses a change of tools during a run."""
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
    return function_definition(tool.name, tool.description, tool.params_json_schema, tool.strict_json_schema)
