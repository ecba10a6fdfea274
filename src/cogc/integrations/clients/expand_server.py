"""The MCP server that `cogc wrap` gives a client. It has the `expand` tool alone, and its argument is a JSON file.

A client waits for its servers before its first request, and loading the MCP SDK takes longer than all the rest of
wrap. So this speaks the few messages that one tool needs by itself, and loads cogc only when the tool is called.
"""

import json
import os
import sys
from typing import Any

Json = dict[str, Any]

# The versions of the protocol that open with `initialize`, the newest first. They do not differ in what is used here.
_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_NOT_JSON, _NO_SUCH_METHOD = -32700, -32601
_ARGUMENTS = {name: {"type": "string"} for name in ("handle", "lines", "query")}
_HINTS = {"readOnlyHint": True, "destructiveHint": False, "idempotentHint": True, "openWorldHint": False}


def main(setup_file: str) -> None:
    """Serve over stdio. The file is the JSON that `Launch.mcp_server` writes; its `folder` decides the store."""
    with open(setup_file, encoding="utf-8") as file:
        setup = json.load(file)
    os.chdir(setup["folder"])
    for line in sys.stdin.buffer:
        try:
            message = dict(json.loads(line))
        except (ValueError, TypeError):
            _send(None, error={"code": _NOT_JSON, "message": "send one JSON object a line"})
            continue
        # A notification has no id, and gets no answer.
        if "id" in message:
            _send(message["id"], **_answer(message.get("method"), message.get("params") or {}, setup))


def _answer(method: Any, given: Json, setup: Json) -> Json:
    match method:
        case "initialize":
            version = given["protocolVersion"] if given.get("protocolVersion") in _VERSIONS else _VERSIONS[0]
            server = {"name": "cogc", "version": setup["version"]}
            return {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": server}}
        case "ping":
            return {"result": {}}
        case "tools/list":
            schema = {"type": "object", "properties": _ARGUMENTS, "required": ["handle"]}
            tool = {"name": "expand", "description": setup["description"], "inputSchema": schema, "annotations": _HINTS}
            return {"result": {"tools": [tool]}}
        case "tools/call" if given.get("name") == "expand":
            return {"result": _expand(given.get("arguments") or {}, setup["page"])}
    return {"error": {"code": _NO_SUCH_METHOD, "message": f"{method} is not served; the only tool is expand"}}


def _expand(arguments: Json, page: int) -> Json:
    from cogc.api import expand
    from cogc.errors import CogcError
    from cogc.text.strings import encodable

    handle, lines, query = (str(arguments.get(name) or "") for name in _ARGUMENTS)
    try:
        text, has_failed = expand(handle, lines=lines or None, query=query, budget=page), False
    except CogcError as error:
        text, has_failed = str(error), True
    return {"content": [{"type": "text", "text": encodable(text)}], "isError": has_failed}


def _send(id: Any, **outcome: Json) -> None:
    print(json.dumps({"jsonrpc": "2.0", "id": id, **outcome}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
