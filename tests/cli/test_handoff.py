import json

import pytest
from click.testing import CliRunner
from support.reports import DISCOVERY, padding

from cogc.cli import main


def run(*arguments, **options):
    return CliRunner().invoke(main, arguments, catch_exceptions=False, **options)


@pytest.fixture(autouse=True)
def report(project):
    (project / "report.md").write_text(DISCOVERY, "utf-8", newline="")


def test_handoff_then_expand_then_stats():
    handed = run("handoff", "report.md", "--to", "implementation")
    assert handed.exit_code == 0 and "not actionable: must_do D1" in handed.stderr
    handle = next(iter(json.loads(handed.stdout)["expandable"]))
    assert run("expand", handle).stdout == DISCOVERY
    section = run("expand", handle, "--query", "which searches were run?").stdout
    assert section.startswith("### Searches Run") and "Must Do" not in section
    run("expand", f"{handle}:20-21")
    figures = json.loads(run("stats", "--json").stdout)["pipeline"]
    assert figures["sections_expanded"][0] == {"section": "Searches Run", "times": 2}
    assert figures["metrics"]["handoffs_expanded"]["value"] == 1
    assert "2  Searches Run" in run("stats").stdout


def test_stats_of_an_empty_store_guess_nothing():
    assert run("stats").stdout.startswith("Nothing is recorded yet.")


@pytest.mark.parametrize(("option", "said"), [("--budget=20", "over the budget of 20"), ("--strict", "names no file")])
def test_a_failed_check_exits_3_and_still_prints_the_payload(option, said):
    result = run("handoff", "report.md", "--to", "implementation", option)
    assert result.exit_code == 3 and said in result.stderr and json.loads(result.stdout)["must_do"]


def test_text_from_stdin_with_a_receipt():
    result = run(
        "handoff",
        "-",
        "--to",
        "test",
        "--format",
        "text",
        "--receipt",
        input="- [ ] Oil shed/door.py\n" + padding(9) + "\n## Appendix\n\n" + "Dust. " * 200,
    )
    assert "must_do:\n- D1 | action: Oil shed/door.py | file: shed/door.py\n" in result.stdout
    assert json.loads(result.stderr)["checks"]["passed"]


def test_a_short_report_is_printed_as_it_is_only_in_the_text_format():
    arguments, task = ("handoff", "-", "--to", "implementation"), "- [ ] Oil shed/door.py\n"
    assert run(*arguments, "--format", "text", input=task).stdout == task
    assert json.loads(run(*arguments, input=task).stdout)["must_do"][0]["file"] == "shed/door.py"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["gone.md"], "cannot read gone.md"),
        (["scan.pdf"], "damaged"),
        (["report.md", "-o", "report.md"], "also an input"),
    ],
)
def test_bad_input_exits_2(arguments, said, project):
    (project / "scan.pdf").write_bytes(b"%PDF-1.7")
    result = run("handoff", *arguments, "--to", "test")
    assert result.exit_code == 2 and said in result.stderr


@pytest.mark.parametrize("given", [["--input", "p.json"], ["p.json"], ["p.json", "more.md"]])
def test_a_packet_is_the_next_compiles_input(given, project):
    run(
        "compile",
        "report.md",
        "--task",
        "renew",
        "--rule",
        "Stay calm.",
        "--budget=200",
        "--format=packet",
        "-o",
        "p.json",
    )
    (project / "more.md").write_text("A loan lasts a week.", "utf-8")
    result = run("compile", *given, "--task", "renew a loan")
    handle = json.loads((project / "p.json").read_text("utf-8"))["handles"][0]
    assert result.exit_code == 0 and not result.stderr
    assert "HARD CONSTRAINTS\n[rule:1] Stay calm." in result.stdout and handle in result.stdout
    assert run("expand", f"{handle}/report.md").stdout == DISCOVERY
