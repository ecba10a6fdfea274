"""A LangChain agent reads a long log within 2,000 tokens.

pip install '.[langchain]' langchain-openai
COGC_MODEL_NAME=qwen3:4b COGC_MODEL_BASE_URL=http://localhost:11434/v1 python examples/with_langchain.py
"""

import os

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from cogc.integrations.langchain import CogcMiddleware


def build_log() -> str:
    """Return the log of last night's build."""
    lines = [f"INFO compiled unit_{n}.c" for n in range(5000)]
    return "\n".join([*lines[:3000], "ERROR cannot write unit_3000.o: No space left on device", *lines[3000:]])


name, url = os.environ["COGC_MODEL_NAME"], os.environ["COGC_MODEL_BASE_URL"]
model = ChatOpenAI(model=name, base_url=url, api_key="unused")
agent = create_agent(model, [build_log], middleware=[CogcMiddleware(budget=2000)])
print(agent.invoke({"messages": ["Why did last night's build fail?"]})["messages"][-1].content)
