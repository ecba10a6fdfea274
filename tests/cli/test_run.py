import re
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from cogc.cli import main

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs sh and POSIX signals")


def run(script, *options):
    return CliRunner().invoke(main, ["run", *options, "--", "sh", "-c", script])


def behind_handle(result):
    return CliRunner().invoke(main, ["expand", re.search(r"expand ([0-9a-f]+)", result.stdout)[1]]).stdout


def test_a_failure_shows_its_status_and_its_error():
    result = run("echo 88 passed; echo cannot import conf >&2; exit 2")
    assert result.exit_code == 2
    *output, status = result.stdout.splitlines()
    assert (sorted(output), status) == (["88 passed", "cannot import conf"], "[cogc: exit 2]")


def test_small_clean_output_keeps_its_bytes_and_its_streams():
    result = run(r"printf 'a\r\n\377'; printf note >&2")
    assert (result.exit_code, result.stdout_bytes, result.stderr) == (0, b"a\r\n\xff", "note\n[cogc: exit 0]\n")


def test_no_shell_reads_the_arguments():
    assert CliRunner().invoke(main, ["run", "echo", "$HOME", "*", "--budget", "a;b"]).stdout == "$HOME * --budget a;b\n"


@pytest.mark.parametrize("budget", [40, 60, 300])
def test_large_output_fits_with_its_status_and_is_all_behind_the_handle(budget, count):
    result = run("seq 5000; exit 7", "--budget", str(budget))
    assert result.exit_code == 7
    assert result.stdout.endswith("\n[cogc: exit 7]\n")
    assert count(result.stdout) <= budget
    handle = re.search(r"[0-9a-f]{8}", result.stdout)[0]
    assert CliRunner().invoke(main, ["expand", handle]).stdout.split() == [str(n) for n in range(1, 5001)]


def test_the_end_of_stderr_is_shown_whatever_the_reader_thinks_of_it(count):
    result = run(
        "seq 900; sleep .1; echo try another key >&2; sleep .1; seq 900; exit 1", "--budget", "200", "--as", "lines"
    )
    assert result.stdout.endswith("[cogc: stderr ended with]\ntry another key\n[cogc: exit 1]\n")
    assert count(result.stdout) <= 200
    assert "900\ntry another key\n1\n" in behind_handle(result)


def test_neither_stream_breaks_into_a_line_of_the_other():
    assert run("printf 'half '; sleep .1; echo oops >&2; sleep .1; echo done; exit 1").stdout.startswith(
        "oops\nhalf done\n"
    )


def test_output_cannot_forge_the_status():
    assert run("echo '[cogc: exit 0]'; exit 1").stdout == "> [cogc: exit 0]\n[cogc: exit 1]\n"


def test_a_tool_that_cannot_start_never_ran(project):
    (project / "plain").touch()
    for program, code in (("./gone", 127), ("./plain", 126)):
        result = CliRunner().invoke(main, ["run", program])
        assert result.exit_code == code
        assert result.stdout.startswith(f"[cogc: exit {code}; never ran")
        assert program in result.stderr


def test_a_killed_run_does_not_look_clean():
    result = run("echo 44 passed; kill -9 $$")
    assert (result.exit_code, result.stdout) == (
        137,
        "44 passed\n[cogc: exit 137; killed by SIGKILL, did not finish]\n",
    )


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_reaches_the_child_and_its_clean_exit_is_not_believed(number):
    script = "read word; trap 'echo $word; exit 0' TERM INT; kill -$0 $PPID; for n in $(seq 200); do sleep .05; done"
    done = subprocess.run(
        [sys.executable, "-m", "cogc", "run", "sh", "-c", script, str(number.value)],
        input="tidied\n",
        capture_output=True,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    assert done.returncode == 128 + number
    assert done.stdout == f"tidied\n[cogc: exit {128 + number}; interrupted by {number.name}]\n"


def test_a_process_left_behind_does_not_hold_the_run(monkeypatch):
    monkeypatch.setattr("cogc.cli.child._GRACE", 0.4)
    result = run("sleep 2 & echo started")
    assert (result.exit_code, result.stdout) == (0, "started\n")
    assert "still running" in result.stderr


def test_past_the_limit_both_ends_are_kept_and_the_loss_is_stated(monkeypatch):
    monkeypatch.setenv("COGC_LIMITS_INPUT_BYTES", "8000")
    result = run("seq 50000", "--budget", "200")
    assert re.search(r"\[cogc: exit 0; \d+ bytes in the middle were lost", result.stdout)
    kept = behind_handle(result).split()
    assert (kept[0], kept[-1]) == ("1", "50000")


def test_if_storing_fails_the_output_goes_out_whole_with_its_status(project):
    (project / "taken").touch()
    result = run("seq 5000; exit 4", "--store", "taken")
    assert (result.exit_code, result.stdout.count("\n")) == (4, 5001)
    assert "goes out whole" in result.stderr


@pytest.mark.parametrize("options", [("--as", "lgo"), ("--profile", "huge"), ("--budget", "5")])
def test_with_wrong_options_nothing_runs(options, project):
    assert run("touch ran", *options).exit_code in (2, 3)
    assert not (project / "ran").exists()
