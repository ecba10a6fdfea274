import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import run

import cogc

LOG = "".join(f"step {n} took {n * 7} ms\n" for n in range(3000))


def expand(command, store):
    handle = cogc.shrink(LOG, budget=100, store=store).handle
    line = f"{sys.executable} -m cogc expand {handle} {command}"
    return subprocess.run(line, shell=True, capture_output=True, text=True, check=True)


@pytest.mark.parametrize("ending", ["2>&1", "> out 2>&1; cat out"])
def test_a_shell_that_collects_both_streams_gets_a_page_and_the_way_to_the_next(ending, store):
    page, more = expand(ending, store).stdout.split("[cogc: more with expand ")
    assert 0 < len(page) < len(LOG) / 2
    assert page + cogc.expand(more.partition("]")[0]) == LOG


def test_under_wrap_a_pipe_gets_a_page_and_a_file_gets_everything(store, monkeypatch):
    assert expand("", store).stdout == LOG
    monkeypatch.setitem(os.environ, "COGC_WRAPPED", "1")
    assert "--output" in expand("| wc -l", store).stderr
    assert expand("> out; cat out", store).stdout == expand("--all 2>&1", store).stdout == LOG


def test_a_whole_repository_comes_as_a_list():
    for name in "abc":
        Path(f"{name}.py").write_text(LOG)
    handle = re.search(r"expand (\w+)", run("compile", ".", "--task", "step 7", "--budget", 200).stdout)[1]
    assert [line.split()[0] for line in run("expand", handle).stdout.splitlines()] == [
        f"{handle}/{n}.py" for n in "abc"
    ]
    assert run("expand", handle, "--all").stdout.count(LOG) == 3
