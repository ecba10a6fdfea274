"""An agent of the OpenAI Agents SDK reads a long log within 2,000 tokens.

pip install '.[openai-agents]'
COGC_MODEL_NAME=qwen3:4b COGC_MODEL_BASE_URL=http://localhost:11434/v1 python examples/with_openai_agents.py
"""

import asyncio
import os

from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner, function_tool
from openai import AsyncOpenAI

from cogc.integrations.openai_agents import input_filter


def build_log() -> str:
    """Return the log of last night's build."""
    lines = [f"INFO compiled unit_{n}.c" for n in range(5000)]
    return "\n".join([*lines[:3000], "ERROR cannot write unit_3000.o: No space left on device", *lines[3000:]])


name, url = os.environ["COGC_MODEL_NAME"], os.environ["COGC_MODEL_BASE_URL"]
model = OpenAIChatCompletionsModel(name, AsyncOpenAI(base_url=url, api_key="unused"))
agent = Agent("builder", model=model, tools=[function_tool(build_log)])
config = RunConfig(call_model_input_filter=input_filter(agent, budget=2000), tracing_disabled=True)
print(asyncio.run(Runner.run(agent, "Why did last night's build fail?", run_config=config)).final_output)
