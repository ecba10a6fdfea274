import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import jsonschema
import pytest
from click.testing import CliRunner

import cogc
from cogc import batch as batches
from cogc.cli import main
from cogc.cli.formats import schema
from cogc.errors import StoreError, UnknownHandleError
from cogc.inputs.files import read_lines
from cogc.settings import Limits, Settings
from cogc.store.store import Store


def request(n):
    """Earlier ones are longer, so that they tend to finish out of order."""
    text = "".join(f"Shelf {shelf} holds part {n}.\n" for shelf in range(300 // n + 30))
    return {"task": f"Where is part {n}?", "token_budget": 100, "sources": [text]}


def write(lines, encoding="utf-8"):
    Path("in.jsonl").write_text("".join(f"{line}\r\n" for line in lines), encoding, newline="")


def batch(*options):
    return CliRunner().invoke(main, ["batch", "in.jsonl", "-j", "2", *options], catch_exceptions=False)


def results(text):
    return [json.loads(line) for line in text.splitlines()]


def test_results_keep_their_order_and_a_bad_line_stops_nothing(store_location):
    good = [json.dumps(request(n) | {"id": f"r{n}"}) for n in range(1, 5)]
    write([*good[:2], '{"task": ', "", "[]", json.dumps(request(1) | {"token_budget": 2}), *good[2:]], "utf-16")
    result = batch("--store", store_location)
    found = results(result.stdout)
    assert [(each["line"], each["status"]) for each in found] == [
        (1, 0),
        (2, 0),
        (3, 2),
        (5, 2),
        (6, 3),
        (7, 0),
        (8, 0),
    ]
    assert (result.exit_code, "line 3: " in result.stderr, "4 compiled, 2 refused" in result.stderr) == (2, True, True)
    for each in found:
        jsonschema.validate(each, schema("batch-result"))
    assert (found[-1]["id"], found[-1]["package"]) == ("r4", cogc.compile_request(request(4)).to_dict())
    assert cogc.expand(found[-1]["package"]["handle"], store=store_location) == request(4)["sources"][0]


def test_a_killed_batch_resumes_and_a_changed_line_is_redone():
    write(json.dumps(request(n)) for n in range(1, 7))
    assert batch("-o", "out.jsonl").exit_code == 0
    whole = Path("out.jsonl").read_bytes()
    Path("out.jsonl").write_bytes(whole[: whole.index(b'{"line": 4') + 30])
    assert "keeping the 3 results" in batch("-o", "out.jsonl").stderr
    assert Path("out.jsonl").read_bytes() == whole
    write(json.dumps(request(n)) for n in (1, 2, 9))
    assert "keeping the 2 results" in batch("-o", "out.jsonl").stderr
    assert [each["package"]["task"][-2] for each in results(Path("out.jsonl").read_text())] == ["1", "2", "9"]


@pytest.mark.parametrize("fault", [StoreError("the server is down"), MemoryError()], ids=repr)
def test_resuming_redoes_a_line_that_failed_through_no_fault_of_its_own(fault, monkeypatch, project):
    def fail(*_):
        raise fault

    job, line = (
        batches.Job(None, None, Settings(), str(project), "default"),
        batches.RequestLine(1, json.dumps(request(1))),
    )
    monkeypatch.setattr(Store, "put", fail)
    Path("out.jsonl").write_bytes(batches.compile_line(job, line).data)
    assert batches.resume(job, iter([line]), Path("out.jsonl"), None) == ([], [line])


def test_handles_go_to_the_named_tenant(store):
    write([json.dumps(request(1))])
    handle = results(batch("--tenant", "acme").stdout)[0]["package"]["handle"]
    assert cogc.expand(handle, store=store.scoped("acme")) == request(1)["sources"][0]
    with pytest.raises(UnknownHandleError):
        cogc.expand(handle, store=store)


@pytest.mark.parametrize("name", ["in.jsonl", "notes.txt"])
def test_a_file_that_is_not_a_batchs_output_is_left_alone(name):
    write([json.dumps(request(1))])
    Path("notes.txt").write_text("my notes\n")
    before = Path(name).read_bytes()
    assert (batch("-o", name).exit_code, Path(name).read_bytes()) == (2, before)


def test_workers_end_when_the_batch_is_killed():
    write(json.dumps(request(n)) for n in range(1, 400))
    with subprocess.Popen(
        [sys.executable, "-m", "cogc", "batch", "in.jsonl", "-j1"], stdout=subprocess.PIPE
    ) as process:
        assert json.loads(process.stdout.readline())["line"] == 1
        process.kill()
        # The pipe closes only once the workers, which share it, are gone too.
        process.communicate(timeout=30)


def test_a_dask_cluster_gives_the_same_bytes():
    from distributed import LocalCluster

    write([*(json.dumps(request(n)) for n in range(1, 5)), "not json"])
    options = {"host": "127.0.0.1", "protocol": "tcp", "processes": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        remote = batch("--scheduler", cluster.scheduler_address)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) == 5
    assert (remote.exit_code, remote.stdout) == (2, batch().stdout)


def test_every_handle_of_a_batch_works_in_a_full_store_and_after_a_purge(store_location, monkeypatch):
    monkeypatch.setenv("COGC_LIMITS_STORE_BYTES", "500")
    write(json.dumps(request(n)) for n in range(1, 4))
    store = Store.open(store_location)
    for kept in (0, 1):
        result = batch("-j", "1", "--store", store_location, "-o", "out.jsonl")
        handles = [each["package"]["handle"] for each in results(Path("out.jsonl").read_text())]
        assert [cogc.expand(each, store=store) for each in handles] == [request(n)["sources"][0] for n in range(1, 4)]
        assert ("keeping the 1 results" in result.stderr) == bool(kept)
        store.purge(handles[1])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_line_past_the_limit_is_passed_over_without_being_held(encoding):
    write(["é", "x" * 20_000_000, "y" * 1000, "z" * 1001], encoding)
    # This loads the detector of encodings.
    next(read_lines("in.jsonl", Limits()))
    tracemalloc.start()
    lines = list(read_lines("in.jsonl", Limits(input_bytes=1000)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert lines == ["é\n", None, "y" * 1000 + "\n", None] and peak < 5_000_000
