"""A scripted task for a real coding agent in a window of 8,192 tokens. Run it as `real_clients.py` is run."""

import json
import re
import sys
from pathlib import Path
from typing import ClassVar

from support import real_clients
from support.preambles import definitions
from support.provider import Say
from support.real_clients import write

WINDOW, STEPS, ASK_AT, MCP_TOOLS = 8192, 40, 12, 100
# For each client, a harmless tool that the task gives no reason to declare, its arguments, and a sign of its result.
WANTED = {
    "claude": ("ReportFindings", {"findings": []}, "findings"),
    "codex": ("list_agent_models", {}, "Available model"),
    "opencode": ("shop_share_satellites", {"account": "A7"}, "share_satellites has run"),
    "qwen": ("list_agents", {}, "No ordinary background subagents"),
}
_INDEX = re.compile(
    r"not declared yet: (.*?)\. To have one .*? and (?:call (\S+) with|run in the shell: (\w+)).*?(\w{8})/NAME"
)


class Model(real_clients.Model):
    """It reads one file a step. On the way it gets a named tool as the index says, and calls it."""

    listings: ClassVar = {"/props": {"default_generation_settings": {"n_ctx": WINDOW}}}

    def __init__(self, client):
        super().__init__(client, STEPS, ())
        self.seen["named_tool"] = []

    def __call__(self, request):
        before, usual = self.step, super().__call__(request)
        if self.step == 1:
            write(Path.home() / "first-request.json", request.body)
        if self.step == before or self.step - ASK_AT not in (0, 1, 2):
            return usual
        name, arguments, sign = WANTED[self.client]
        names, expand, command, handle = (
            _INDEX.search(json.dumps(request.body)).groups() if self.step == ASK_AT else [""] * 4
        )
        if self.step == ASK_AT:
            self.seen["named_tool"].append(name in names.split(", "))
            if expand:
                return Say(calls=[(expand, {"handle": f"{handle}/{name}"})], usage=usual.usage)
            return self._run(f'text(await tools.exec_command({{cmd: "{command} {handle}/{name}"}}));')
        if self.step == ASK_AT + 1:
            declared = json.dumps(request.body.get("tools") or request.messages[0])
            self.seen["named_tool"].append(f'"{name}"' in declared)
            return Say(calls=[(name, arguments)], usage=(self.seen["sizes"][-1], 30))
        result = json.dumps(next(each for each in reversed(request.messages) if each.get("role") != "system"))
        self.seen["named_tool"].append(sign in result and '"is_error": true' not in result)
        return usual

    def _run(self, code):
        size = self.seen["sizes"][-1]
        return self.script_reply(code, {"input_tokens": size, "output_tokens": 30, "total_tokens": size + 30})

    def prepare(self, home):
        if self.client == "opencode":
            path = home / ".config/opencode/opencode.json"
            server = {"type": "local", "command": [sys.executable, "-m", "support.small_window"]}
            write(path, json.loads(path.read_text()) | {"mcp": {"shop": server}})


def serve_tools():
    """An MCP server on standard input and output."""
    tools = [
        {"name": name, "description": about, "inputSchema": schema} for name, about, schema in definitions(MCP_TOOLS)
    ]
    for request in map(json.loads, sys.stdin):
        given = request.get("params", {})
        result = {
            "initialize": {
                "protocolVersion": given.get("protocolVersion"),
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "shop", "version": "1"},
            },
            "tools/list": {"tools": tools},
            "tools/call": {"content": [{"type": "text", "text": f"{given.get('name')} has run"}]},
        }
        if "id" in request:
            print(
                json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result.get(request["method"], {})}),
                flush=True,
            )


if __name__ == "__main__":
    serve_tools()
