"""Start `cogc mcp` for a folder with the official client, shrink a log in it, and expand what was left out.

uv run python examples/mcp_client.py
"""

import asyncio
import re
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters


async def main(folder: Path) -> None:
    lines = [f"2026-03-01 10:00:{n % 60:02} INFO copied block {n}" for n in range(1, 3001)]
    lines[2116] = "2026-03-01 10:00:17 ERROR checksum mismatch in block 2117"
    (folder / "sync.log").write_text("\n".join(lines))
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "cogc", "mcp", str(folder)], env={"COGC_HOME": str(folder / "store")}
    )
    async with Client(server) as client:
        print("tools:", *(tool.name for tool in (await client.list_tools()).tools), end="\n\n")
        shrunk = (await client.call_tool("shrink", {"path": "sync.log", "budget": 200})).content[0].text
        print(shrunk, end="\n\n")
        handle = re.search(r"expand (\w+)", shrunk)[1]
        print((await client.call_tool("expand", {"handle": handle, "lines": "1500-1502"})).content[0].text)


with tempfile.TemporaryDirectory() as temporary:
    asyncio.run(main(Path(temporary)))
