"""The table of tools and clients."""

import json
from types import SimpleNamespace

import pytest

from cogc.conversation.history.tools import toolbox
from cogc.errors import InputError
from cogc.settings import load_settings

PATCH = "*** Begin Patch\n*** Update File: src/a.py\n@@\n-x\n+y\n*** Add File: b.md\n+z\n*** End Patch\n"


def use(name, given, tools=None):
    call = SimpleNamespace(name=name, text=given if isinstance(given, str) else json.dumps(given))
    return (tools or toolbox()).use(call)


@pytest.mark.parametrize(
    ("name", "given", "action", "read", "written"),
    [
        ("Read", {"file_path": "a.py"}, "read", ["a.py"], []),
        ("mcp__files__read_text_file", {"path": "a.py"}, "read", ["a.py"], []),
        ("edit", {"filePath": "a.py"}, "write", [], ["a.py"]),
        ("str_replace_editor", {"command": "view", "path": "a.py"}, "read", ["a.py"], []),
        ("str_replace_editor", {"command": "insert", "path": "a.py"}, "write", [], ["a.py"]),
        ("Grep", {"pattern": "x", "path": "a.py"}, "search", [], []),
        ("apply_patch", PATCH, "write", [], ["src/a.py", "b.md"]),
        ("shell", {"command": ["bash", "-lc", "cd x && nl -ba a.py | sed -n '1,9p'"]}, "read", ["a.py"], []),
        ("shell", {"command": ["apply_patch", PATCH]}, "run", [], ["src/a.py", "b.md"]),
        ("bash", {"command": "cat <<'EOF' > a.py\ncat b.py\nEOF"}, "write", [], ["a.py"]),
        ("bash", {"command": "sed -i 's/a;b/c/' a.py && pytest 2>&1"}, "run", [], ["a.py"]),
        ("bash", {"command": "sed -ri '1i import os.path' a.py b.py"}, "write", [], ["a.py", "b.py"]),
        ("bash", {"command": "sed -i -e 2d -e '1i import os.path' a.py"}, "write", [], ["a.py"]),
        ("bash", {"command": "sed -i --expression=2d a.py"}, "write", [], ["a.py"]),
        ("bash", {"command": "find . -name '*.orig' -delete"}, "run", [], []),
        ("bash", {"command": "find . -name '*.orig' -exec rm {} +"}, "run", [], []),
        ("bash", {"command": "find . -name '*.py' -exec grep -l x {} +"}, "search", [], []),
        ("bash", {"command": "cat a.log | grep x"}, "search", ["a.log"], []),
        ("bash", {"command": "git commit -m 'cat a.py; echo x > b.py'"}, "run", [], []),
        ("exec", f"await tools.apply_patch({json.dumps(PATCH)});", "write", [], ["src/a.py", "b.md"]),
        ("exec", f"const p = `{PATCH}`; await tools.apply_patch(p);", "write", [], ["src/a.py", "b.md"]),
        (
            "exec",
            f"await tools.exec_command({{cmd: 'make'}}); const p = `{PATCH}`; await tools.apply_patch(p);",
            "run",
            [],
            ["src/a.py", "b.md"],
        ),
        ("exec", "await tools.exec_command({cmd: 'cat \"a b.py\"'})", "read", ["a b.py"], []),
        ("exec", 'await tools.exec_command({"cmd": "cogc expand 12ab"})', "expand", [], []),
        ("codemode", {"code": 'await tools.mcp__cogc__expand({handle: "12ab"})'}, "expand", [], []),
        ("tool_call", {"name": "mcp__cogc__expand", "arguments": {"handle": "12ab"}}, "expand", [], []),
        ("bash", {"command": "cat Makefile a/.gitignore"}, "read", ["Makefile", "a/.gitignore"], []),
        ("bash", {"command": "head -n 5 out"}, "search", [], []),
        ("mcp__forum__question", {"id": 3}, "other", [], []),
        ("mcp__zoom__expand", {"id": 3}, "other", [], []),
        ("book_flight", {"id": 3}, "other", [], []),
        ("bash", "{broken", "run", [], []),
    ],
)
def test_a_call_tells_its_action_and_files(name, given, action, read, written):
    found = use(name, given)
    assert (found.action, list(found.read), list(found.written)) == (action, read, written)


def test_a_refusal_gives_the_users_words():
    refusal = toolbox().refusal
    assert refusal("The user doesn't want to proceed. To tell you how, the user said:\nuse tabs") == "use tabs"
    assert refusal("The user denied this operation.") == ""
    assert refusal("log: The user denied this operation.") is None


def test_settings_add_tools_and_clients(tmp_path):
    (tmp_path / "cogc.toml").write_text(
        '[tools]\nPeek = { action = "read", path = "where", never_shorten = true }\n[clients.ours]\ntags = ["note"]\n'
    )
    tools = toolbox(load_settings(tmp_path))
    found = use("Peek", {"where": "a.py"}, tools)
    assert (found.file_shown, found.never_shorten, tools.tag_authors["note"]) == ("a.py", True, "client")


def test_an_unknown_action_is_refused(tmp_path):
    (tmp_path / "cogc.toml").write_text('[tools]\npeek = { action = "look" }\n')
    with pytest.raises(InputError, match="look"):
        load_settings(tmp_path)
