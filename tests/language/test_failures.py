import pytest

from cogc.language.failures import cues, exit_status, failure_reports, is_test_summary, names_failed_test


def test_a_report_is_found_and_code_that_handles_errors_is_not():
    text = "def load():\n    raise KeyError(name)\n# error: rare\nKeyError: 'sku'\nbash: jq: command not found\n"
    assert failure_reports(text) == ["KeyError: 'sku'", "bash: jq: command not found"]


@pytest.mark.parametrize(
    ("text", "status"),
    [("Exit code: 0", 0), ("exited with code -9", -9), ("<returncode>2</returncode>", 2), ("take exit 12", None)],
)
def test_a_stated_exit_status_is_read(text, status):
    assert exit_status(text) == status


def test_a_summary_is_told_from_a_failed_test():
    summaries = ["== 2 failed, 5 passed in 1s ==", "Tests run: 4, Failures: 0", "OK", "ok  \tshop/cart\t0.1s"]
    failed = ["FAILED test_a.py::test_b - KeyError", "--- FAIL: TestTotal (0.00s)", "not ok 3 - adds"]
    assert [line for line in summaries + failed if is_test_summary(line)] == summaries
    assert [line for line in summaries + failed if names_failed_test(line)] == failed


def test_only_a_whole_word_denies_a_failure():
    failed = [b"Command 'make' returned non-zero exit status 2.", b"nonzero exit code: 1", b"deno failed to start"]
    calm = [b"0 errors", b"lint: no errors", b"done (0 failures)", b"ended without errors", b"zero failures"]
    assert [line for line in failed + calm if cues(line)] == failed
