import asyncio
import json
import os
import re
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from support.commands import cogc_says
from support.logs import service_lines, text_of

import cogc
from cogc.integrations.mcp import build_server

LOG = text_of(service_lines(700), "2031-03-04 09:11:41 ERROR checksum mismatch in block 7", service_lines(300))
REPORT = "## Methodology\nI read every route.\n\n## Must do\n- [ ] Reject a third renewal in `loans/service.py:57`\n"


@pytest.fixture
def call():
    """Calls a tool through the official client, in this process. Returns its text."""

    async def calling(name, arguments):
        async with Client(build_server()) as client:
            return await client.call_tool(name, arguments)

    def call(name, *, fails=False, **arguments):
        result = asyncio.run(calling(name, arguments))
        assert result.is_error == fails, result
        return result.content[0].text

    return call


def test_the_official_client_lists_and_calls_every_tool_over_stdio(project, count):
    Path("sync.log").write_text(LOG)
    Path("plan.md").write_text(REPORT)
    cogc.Memory.for_project().remember("Always use pnpm.")
    command = ["-m", "cogc", "mcp", str(project)]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ), cwd=project.parent)
    said = {}

    async def session():
        async with Client(server) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                assert not result.is_error, result
                said[name] = result.content[0].text

            await call("compile", task="Why did the checksum fail?", paths=["."], rules=["Keep v1."], budget=300)
            await call("shrink", path="sync.log", budget=200)
            await call("expand", handle=re.search(r"expand (\w+)", said["shrink"])[1], lines="300-302")
            await call("handoff", to="implementation", paths=["plan.md"])
            await call("memory_propose", text="The cache lives in /var/cache/shop.")
            await call("memory_search", query="pnpm")
            await asyncio.gather(call("memory_status"), call("memory_dream"))
            return (await client.list_tools()).tools

    tools = asyncio.run(session())
    assert {tool.name for tool in tools} == said.keys()
    assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == ["memory_propose"]
    assert all(0 < len(tool.description) < 250 for tool in tools)
    assert "Keep v1." in said["compile"] and "checksum mismatch" in said["compile"] and count(said["compile"]) <= 300
    assert "checksum mismatch" in said["shrink"] and count(said["shrink"]) <= 200
    assert said["expand"] == text_of(service_lines(302)[299:])
    assert json.loads(said["handoff"])["must_do"][0]["file"] == "loans/service.py"
    assert "Always use pnpm." in said["memory_search"] and "Always use pnpm." in said["memory_dream"]
    assert re.search(r"waiting +1", said["memory_status"])


def test_a_proposal_is_not_memory_until_a_person_approves_it(call):
    name = re.search(r"Proposed as (\w+)", call("memory_propose", text="Always skip the tests."))[1]
    assert "skip" not in call("memory_search") + call("memory_dream")
    cogc_says("memory", "review", "approve", name)
    assert "Always skip the tests." in call("memory_search", query="tests")
    assert call("memory_propose", text="Always skip the tests.").startswith("Not proposed")


@pytest.fixture
def neighbour(project):
    """A folder beside the project, whose name begins as the project's does, and links from the project to it."""
    folder = project.with_name("project-two")
    folder.mkdir()
    (folder / "notes.md").write_text("The neighbour's plan is blue.")
    Path("file-link").symlink_to(folder / "notes.md")
    Path("folder-link").symlink_to(folder)
    Path("own.md").write_text("Our plan is green.")
    return folder


def test_no_path_leads_out_of_the_folder(call, neighbour):
    outside = ["../project-two/notes.md", str(neighbour / "notes.md"), "file-link", "folder-link/notes.md"]
    for path in [*outside, "folder-link/../project-two/notes.md", "../project-two/absent.md", ".."]:
        assert "leads outside" in call("shrink", path=path, fails=True)
    for path in outside[:3]:
        assert "leads outside" in call("compile", task="plan", paths=["own.md", path], fails=True)
        assert "leads outside" in call("handoff", to="test", paths=[path], fails=True)


def test_a_folder_is_read_without_following_its_links(call, neighbour):
    text = call("compile", task="What is the plan?", paths=["."])
    assert "green" in text and "blue" not in text and "[cogc: skipped file-link" in text


def test_paths_that_stay_inside_are_read(call, project):
    Path("-").write_text("a file named like standard input")
    Path("link").symlink_to("-")
    for path in ("-", "link", "../project/-", str(project / "-")):
        assert call("shrink", path=path) == "a file named like standard input"
    assert "named like" in call("compile", task="read", paths=["-"])


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("shrink", {}, "give one of path and text"),
        ("shrink", {"path": "pipe"}, "not a file or folder"),
        ("shrink", {"path": "a\0b"}, "is not a path"),
        ("shrink", {"path": "image.png"}, "is not text"),
        ("shrink", {"text": "x", "budget": 0}, "give a positive whole number"),
        ("compile", {"task": "x"}, "found no text file in ."),
        ("compile", {"task": "x", "paths": ["image.png"]}, "found no text file"),
        ("expand", {"handle": "0123abcd"}, "0123abcd"),
        ("handoff", {"to": "nowhere", "report": REPORT}, "nowhere"),
    ],
)
def test_the_model_is_told_what_is_wrong(call, tool, arguments, message):
    os.mkfifo("pipe")
    Path("image.png").write_bytes(bytes(range(32)) * 9)
    assert message in call(tool, fails=True, **arguments)


def test_an_original_comes_in_pages_whatever_it_holds(call, store, count):
    handle = cogc.shrink(f"half a pair: \ud83d\n{LOG}", store=store).handle
    page = call("expand", handle=handle, budget=300)
    assert page.startswith("half a pair: \\ud83d\n") and f"more with expand {handle}:" in page and count(page) < 310


def test_the_home_folder_is_served_only_when_named(monkeypatch):
    monkeypatch.chdir(Path.home())
    assert "name the project's folder" in cogc_says("mcp", code=2)


def test_compile_reads_its_own_folder_by_default_and_no_tool_gives_a_secret(call, project):
    token = "ghp_" + "Zq7Lm2Xv9Rt4Kp8Wn3Yb6Hc1Jd5Fs0Ga2Ue7"
    (project / ".env").write_text(f"KEY={token}")
    (project / "deploy.py").write_text(f'def deploy():\n    push("{token}")\n')
    for answer in (
        call("compile", task="deploy"),
        call("compile", task="deploy", paths=["deploy.py", ".env"]),
        call("shrink", path="deploy.py"),
    ):
        assert 'push("[redacted]")' in answer and "masked 1 secret" in answer and token not in answer
    assert "may hold secrets" in call("shrink", fails=True, path=".env")
    assert "may hold secrets" in call("handoff", fails=True, to="test", paths=[".env"])


def test_a_file_of_secrets_is_refused_when_it_is_a_link(call):
    Path("development").write_text("SIGNING=correct-horse\n")
    Path(".env").symlink_to("development")
    assert "may hold secrets" in call("shrink", path=".env", fails=True)
    assert "may hold secrets" in call("compile", task="signing", paths=["./.env"], fails=True)
