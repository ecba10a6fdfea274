import re

import pytest
from click.testing import CliRunner
from support.provider import Raw, Say

from cogc.cli import main


def cogc(*arguments, stdin=None):
    return CliRunner().invoke(main, arguments, input=stdin)


@pytest.fixture
def chat(provider):
    return lambda *more, **given: cogc("chat", "--model", "mock", "--base-url", provider.url, *more, **given)


def test_a_restarted_chat_knows_a_name_and_a_preference(chat, provider):
    provider.script("Hello.", "Fine.")
    first = chat(stdin="My name is Ingrid. I prefer green tea.\n\nHow are you?\n/exit\nUnread.\n")
    assert (first.exit_code, first.stdout) == (0, "Hello.\nFine.\n")
    chat("What is my name, and what do I drink?")
    assert "My name is Ingrid." in provider.requests[-1].text and "green tea" in provider.requests[-1].text
    assert "How are you?" not in provider.requests[-1].text
    chat("--thread", first.stderr.split()[-1], "And now?")
    assert "How are you?" in provider.requests[-1].text


def test_a_procedure_goes_from_a_chat_through_review_to_a_compile(chat, provider, project):
    (project / "RELEASE.md").write_text("Tag the commit.")
    provider.script(Say(calls=[("read_file", {"path": "RELEASE.md"})]))
    done = chat("--folder", ".", stdin="Prepare the release.\n/procedure\n")
    compiling = ("compile", "RELEASE.md", "--task", "prepare the next release")
    assert "PROCEDURE" not in cogc(*compiling).stdout
    assert cogc("memory", "review", "approve", re.search(r"review`: (\w+)", done.stderr)[1]).exit_code == 0
    compiled = cogc(*compiling).stdout
    assert "Prepare the release.\n1. read_file: path=RELEASE.md" in compiled and "Tag the commit." in compiled
    assert "PROCEDURE" not in cogc(*compiling, "--no-memory").stdout


def test_failures_have_their_exit_codes(chat, provider):
    assert cogc("chat", "Hello.").exit_code == 2
    assert chat("--folder", "missing", "Hello.").exit_code == 2
    provider.script(Raw(400))
    failed = chat("Hello.")
    assert (failed.exit_code, failed.stdout) == (1, "")
