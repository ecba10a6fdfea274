"""A Pydantic AI agent reads a long log within 2,000 tokens.

pip install '.[pydantic-ai]' openai
COGC_MODEL_NAME=qwen3:4b COGC_MODEL_BASE_URL=http://localhost:11434/v1 python examples/with_pydantic_ai.py
"""

import asyncio
import os

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from cogc.integrations.pydantic_ai import CogcHistory


def build_log() -> str:
    """Return the log of last night's build."""
    lines = [f"INFO compiled unit_{n}.c" for n in range(5000)]
    return "\n".join([*lines[:3000], "ERROR cannot write unit_3000.o: No space left on device", *lines[3000:]])


name, url = os.environ["COGC_MODEL_NAME"], os.environ["COGC_MODEL_BASE_URL"]
model = OpenAIChatModel(name, provider=OpenAIProvider(base_url=url, api_key="unused"))
agent = Agent(model, tools=[build_log], capabilities=[CogcHistory(budget=2000)])
print(asyncio.run(agent.run("Why did last night's build fail?")).output)
