import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

import cogc
from cogc.cli import main

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.json"))
NOTES = "".join(f"Crate {n} of the harvest holds apples.\r\n" for n in range(200)) + "The release fails on signing.\r\n"
REQUEST = {
    "task": "Why does the release fail?",
    "token_budget": 150,
    "sources": [
        {"id": "007", "text": "Never pay over €40 at the café.", "criticality": "C0"},
        {"id": "notes", "text": NOTES},
    ],
}


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)


def write(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    return name


@pytest.fixture
def request_file():
    return write("request.json", json.dumps(REQUEST))


@pytest.mark.parametrize("path", [p for p in EXAMPLES if '"sources"' in p.read_text("utf-8")], ids=lambda p: p.name)
def test_an_example_compiles_with_its_receipt_apart(path):
    result = run("compile", "--input", str(path), "--profile", "qwen-4b", "--format", "text", "--receipt")
    package = cogc.compile_request(json.loads(path.read_text("utf-8")), profile="qwen-4b")
    assert (result.exit_code, result.stdout) == (0, package.text + "\n")
    assert json.loads(result.stderr) == package.to_dict()["receipt"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_a_request_as_people_save_it_gives_the_same_package(request_file, encoding):
    loose = json.dumps(REQUEST, ensure_ascii=False, indent=1).replace(": 150", ': "150"').replace("C0", "c0")
    as_yaml = yaml.safe_dump(REQUEST, allow_unicode=True).replace("'007'", "007")
    clean = run("compile", "-i", request_file).stdout
    assert "[007] Never pay over €40 at the café." in clean
    for name, text in (("a.json", loose), ("a.yaml", as_yaml)):
        assert run("compile", "-i", write(name, text.replace("\n", "\r\n"), encoding)).stdout == clean


def test_a_request_may_come_as_a_path_or_on_stdin(request_file):
    clean = run("compile", "-i", request_file).stdout
    assert run("compile", request_file).stdout == clean
    assert run("compile", "-i", "-", stdin=json.dumps(REQUEST)).stdout == clean
    assert run("compile", "-", stdin=json.dumps(REQUEST)).stdout == clean


def test_files_rules_and_protected_files_compile_and_expand_exactly(count):
    write("docs/notes.txt", NOTES)
    write("docs/policy.txt", "Two people sign each tag.")
    write("docs/logo.png", "\0\1\2" * 50)
    options = "--task", "why does the release fail?", "--protect", "docs/policy.txt", "--rule", "Stay off main."
    result = run("compile", "docs", *options, "--budget", "120")
    assert (result.exit_code, result.stderr) == (0, "cogc: skipped docs/logo.png: it is not text\n")
    assert count(result.stdout.removesuffix("\n")) <= 120
    rules, facts = result.stdout.split("RELEVANT FACTS")
    assert ("Stay off main." in rules, "Two people sign" in rules, "fails on signing" in facts) == (True, True, True)
    handle = re.search(r"expand (\w{8})", facts)[1] + "/docs/notes.txt"
    assert run("expand", handle).stdout_bytes == NOTES.encode()
    assert run("expand", handle, "--lines", "2-2").stdout_bytes == b"Crate 1 of the harvest holds apples.\r\n"
    assert "signing" in run("expand", handle, "--query", "release", "--budget", "80").stdout
    assert run("expand", handle, "--tenant", "other").exit_code == 2


def test_the_output_names_its_format_and_is_never_read_back():
    write("notes.txt", "The release fails on signing.")
    for _ in range(2):
        assert run("compile", ".", "--task", "release", "-o", "out.json").stdout == ""
        assert json.loads(Path("out.json").read_text())["receipt"]["source_units"] == 1


def test_protected_text_over_the_budget_is_written_whole_with_exit_3(request_file):
    result = run("compile", request_file, "--budget", "5")
    assert (result.exit_code, "Never pay over €40" in result.stdout) == (3, True)
    assert "over the budget of 5" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name files or folders"),
        (["missing.md"], "cannot read missing.md"),
        (["-i", "prose.txt"], "prose.txt is not a request"),
        (["-i", "twice.json"], 'twice.json, column 15: the key "task" is repeated'),
        (["cut.json"], "cut.json, column"),
        (["logo.png", "--task", "x"], "found no text file"),
        (["prose.txt", "--protect", "logo.png"], "--protect must keep everything"),
        (["prose.txt", "--budget", "0"], "--budget"),
        (["prose.txt", "--profile", "qwen"], "unknown profile 'qwen'"),
        (["prose.txt", "-o", "./prose.txt"], "also an input"),
        (["-", "-i", "-"], "stdin can be read only once"),
    ],
)
def test_bad_input_exits_with_2_and_says_why(arguments, message):
    write("prose.txt", "Just words.")
    write("twice.json", '{"task": "a", "task": "b"}')
    write("cut.json", '{"sources": [')
    write("logo.png", "\0\1\2" * 50)
    result = run("compile", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_store_that_cannot_be_opened_issues_no_handle(request_file):
    write("broken/store.db", "something else entirely")
    result = run("compile", request_file, "--store", "broken")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "corrupt" in result.stderr


def test_a_closed_pipe_ends_it_quietly(request_file):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "cogc", "compile", request_file], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert done.stderr == b""


def test_validate_passes_a_compile_and_lists_what_a_summary_lost_and_invented(request_file, count):
    assert run("validate", "-i", request_file).exit_code == 0
    summary = "Why does the release fail? Pay up to 45 for build_tool."
    result = run("validate", "-i", request_file, "--against", "-", stdin=summary)
    found = json.loads(result.stdout)
    assert (result.exit_code, found["passed"], found["missing_critical_ids"]) == (3, False, ["007"])
    assert "40" in found["missing_numbers"][0]
    assert "build_tool" in found["invented_values"]
    assert found["compiled_token_estimate"] == count(summary)


def test_profiles_include_the_users_own():
    write("cogc.toml", 'profile = "tiny"\n[profiles.tiny]\ncontext_budget = 512\n')
    assert re.search(r"^qwen-9b +8192.*^tiny +512.*The default is tiny", run("profiles").stdout, re.S | re.M)
    assert len(json.loads(run("profiles", "--json").stdout)) == 6


def test_the_store_is_shown_and_purged_only_as_told(request_file):
    handle = json.loads(run("compile", request_file, "--format", "json").stdout)["handle"]
    for unclear in ([], [handle, "--all"], [handle, "--memory"], ["--older-than", "30"], ["--older-than", "1month"]):
        assert run("store", "purge", *unclear).exit_code == 2
    assert "purged: nothing" in run("store", "purge", "--older-than", "30d").stdout
    assert json.loads(run("store", "info", "--json").stdout)["originals"] == 1
    assert "purged: originals 1" in run("store", "purge", "--all").stdout
    assert "1 purged" in run("store", "info").stdout
    result = run("expand", handle)
    assert (result.exit_code, "retrying will not help" in result.stderr) == (1, True)
