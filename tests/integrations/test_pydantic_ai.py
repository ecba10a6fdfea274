import asyncio

from pydantic_ai import Agent, BinaryContent, UsageLimits
from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from support import long_run
from support.long_run import BUDGET, PROMPTS, SYSTEM, read_log

import cogc
from cogc.integrations.pydantic_ai import CogcHistory

IMAGE = BinaryContent(b"not really a picture", media_type="image/png")


def test_forty_steps_stay_within_the_budget(provider, count):
    provider.script(*long_run.script())

    async def run():
        model = OpenAIChatModel("mock", provider=OpenAIProvider(base_url=provider.url, api_key="none"))
        agent = Agent(model, instructions=SYSTEM, tools=[read_log], capabilities=[CogcHistory(budget=BUDGET)])
        history = []
        for prompt in PROMPTS:
            result = await agent.run(prompt, message_history=history, usage_limits=UsageLimits(request_limit=None))
            history = result.all_messages()
        return history

    history = asyncio.run(run())
    long_run.check(provider.requests, count)
    assert history[2].parts[0].content == read_log(1)


def test_an_old_write_is_removed_with_economy():
    requests = []

    def model(messages, _):
        requests.append(messages)
        step = ToolCallPart("write_file", {"path": f"{len(requests)}.log", "content": read_log(len(requests))})
        return ModelResponse([step if len(requests) < 25 else TextPart("Done.")])

    def write_file(path: str, content: str):
        return "ok"

    agent = Agent(FunctionModel(model), tools=[write_file], capabilities=[CogcHistory(budget=10**6, economy=True)])
    history = asyncio.run(agent.run("Write the logs.")).all_messages()
    assert "old call left out: write_file: 2.log" in requests[-1][2].parts[0].content
    assert "unit_2_7 " not in str(requests[-1])
    assert history[1].parts[0].args["content"] == read_log(1)


def test_images_thinking_system_prompts_and_memory_pass_through():
    requests = []

    def model(messages, _):
        requests.append(messages)
        step = ToolCallPart("shot", {"n": len(requests)}) if len(requests) < 8 else TextPart("Done.")
        return ModelResponse([ThinkingPart("Hmm."), step])

    def shot(n: int):
        return [read_log(n), IMAGE]

    memory = cogc.Memory("ada")
    memory.remember("Always crop screenshots.")
    fitting = CogcHistory(budget=9000, max_result=200, memory=memory)
    agent = Agent(FunctionModel(model), system_prompt=SYSTEM, tools=[shot], capabilities=[fitting])
    assert asyncio.run(agent.run(["Take screenshots.", IMAGE])).output == "Done."
    (system, user), *_, (thinking, _), (result,) = (message.parts for message in requests[-1])
    assert system.content == SYSTEM and thinking.content == "Hmm."
    assert user.content[:2] == ["Take screenshots.", IMAGE] and "Always crop" in user.content[2]
    assert "[cogc: " in result.content[0] and result.files == [IMAGE]
    assert "[cogc checkpoint" in str(requests[-1])
