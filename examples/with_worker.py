"""A worker, defined by the folder beside this file, reads a long log within 2,000 tokens.

pip install cogc
COGC_MODEL_NAME=qwen3:4b COGC_MODEL_BASE_URL=http://localhost:11434/v1 python examples/with_worker.py
"""

import asyncio
from pathlib import Path

import cogc


def build_log() -> str:
    """Return the log of last night's build."""
    lines = [f"INFO compiled unit_{n}.c" for n in range(5000)]
    return "\n".join([*lines[:3000], "ERROR cannot write unit_3000.o: No space left on device", *lines[3000:]])


worker = cogc.Worker(home=Path(__file__).with_name("worker"), tools=[build_log], budget=2000, cache={"build_log": 600})
answer = asyncio.run(worker.run("Why did last night's build fail?"))
for step in answer.steps:
    print(f"{step.outcome}: {step.tool} {step.arguments}")
print(answer.text)
