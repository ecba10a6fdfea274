import asyncio

import pytest
from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner, function_tool, set_tracing_disabled
from agents.run import CallModelData, ModelInputData
from openai import AsyncOpenAI
from support import long_run
from support.long_run import BUDGET, PROMPTS, SYSTEM, read_log

from cogc import InputError
from cogc.integrations.openai_agents import input_filter

set_tracing_disabled(True)


def test_forty_steps_stay_within_the_budget(provider, count):
    provider.script(*long_run.script())

    async def run():
        model = OpenAIChatCompletionsModel("mock", AsyncOpenAI(base_url=provider.url, api_key="none"))
        agent, history = Agent("builder", instructions=SYSTEM, model=model, tools=[function_tool(read_log)]), []
        config = RunConfig(call_model_input_filter=input_filter(agent, budget=BUDGET))
        for prompt in PROMPTS:
            given = [*history, {"role": "user", "content": prompt}]
            history = (await Runner.run(agent, given, run_config=config, max_turns=50)).to_input_list()
        return history

    history = asyncio.run(run())
    long_run.check(provider.requests, count)
    assert history[2]["output"] == read_log(1)


def test_every_agent_in_reach_gets_the_tool_once():
    first, second = Agent("first"), Agent("second")
    first.handoffs, second.handoffs = [second], [first]
    input_filter(first)
    tools = first.tools
    input_filter(first)
    assert first.tools is tools
    assert [tool.name for tool in (*first.tools, *second.tools)] == ["expand", "expand"]


def test_an_agent_cannot_serve_two_tenants(store):
    agent = Agent("shared")
    input_filter(agent, store=store.scoped("a"))
    with pytest.raises(InputError, match="another store or tenant"):
        input_filter(agent, store=store.scoped("b"))


def test_a_tool_of_the_same_name_is_not_replaced():
    with pytest.raises(InputError, match="named expand already"):
        input_filter(Agent("a", tools=[function_tool(read_log, name_override="expand")]))
    with pytest.raises(InputError, match="needs the agent"):
        input_filter(budget=100)


def test_with_history_on_the_server_only_the_new_result_is_shortened():
    agent = Agent("a")
    given = ModelInputData([{"type": "function_call_output", "call_id": "c1", "output": read_log(1)}], None)
    (item,) = asyncio.run(input_filter(agent, budget=BUDGET)(CallModelData(given, agent, None))).input
    assert item["call_id"] == "c1" and "[cogc: " in item["output"]
