"""A batch: many requests, one a line, compiled on this machine's cores or a Dask cluster and given back in order."""

import functools
import hashlib
import json
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from cogc.api import compile_request
from cogc.compiler.package_data import PackageData
from cogc.compiler.profiles import Profile
from cogc.compiler.request import Request
from cogc.engine import resolve_profile
from cogc.errors import BudgetError, CogcError, InputError, require_extra
from cogc.inputs.json_yaml import parse_document
from cogc.settings import Limits, Settings
from cogc.store.database import RECENT_SECONDS
from cogc.store.handles import missing_originals
from cogc.store.store import Store
from cogc.text.strings import dump_json
from cogc.version import VERSION

_RESULT_OPENING = b'{"line": '
_UNSTORED = "could not be stored"
# Requests queued for each worker, so that one slow request leaves none of them idle.
_AHEAD_PER_WORKER = 16
# A cluster may still be starting its workers, so work is always queued for at least this many of them.
_LEAST_CLUSTER = 16
_CONNECT_SECONDS = 10
_LOST = "a worker died, perhaps for lack of memory; run the same command again to resume"

_log = logging.getLogger("cogc")


class BatchResult(msgspec.Struct, frozen=True):
    """One line of a batch's output. `status` is the exit code that `cogc compile` would have given."""

    line: int
    # A hash of the request, the options and cogc's version. A later run keeps the result only if this is the same.
    # Empty if the fault was cogc's or the store's, so that a later run tries again.
    fingerprint: str
    status: int
    # The request's own `id`, if it has one.
    id: Any = None
    error: str | None = None
    package: PackageData | None = None


class RequestLine(NamedTuple):
    number: int
    # None if the line is past the limit, and was not read.
    text: str | None


class Done(NamedTuple):
    """A result as it is written, with what the progress report needs of it."""

    data: bytes
    status: int
    error: str | None


@dataclass(frozen=True)
class Job:
    """What every request of a batch is compiled with. It travels to each worker."""

    budget: int | None
    profile: Profile | None
    # A URL may hold a password, and a cluster logs the arguments of a task that fails.
    settings: Settings = field(repr=False)
    store: str = field(repr=False)
    tenant: str

    def fingerprint(self, line: RequestLine) -> str:
        defaults = self.settings.profile, self.settings.profiles, self.settings.ranker
        state = [VERSION, self.budget, msgspec.to_builtins(self.profile), defaults, self.tenant, line]
        return hashlib.sha256(dump_json(state)).hexdigest()[:16]


def run(job: Job, lines: Iterable[RequestLine], executor: Executor, ahead: int) -> Iterator[Done]:
    """Results in input order. No more than `ahead` requests are under way, so memory does not grow with the input."""
    under_way: deque[Future[Done]] = deque()
    for line in lines:
        under_way.append(executor.submit(compile_line, job, line))
        while under_way and (len(under_way) >= ahead or under_way[0].done()):
            yield under_way.popleft().result()
    while under_way:
        yield under_way.popleft().result()


def compile_line(job: Job, line: RequestLine) -> Done:
    """Compile one request. It raises only if the store cannot be opened, which would fail every other line too."""
    store = _open_store(job.store, job.settings.limits.store_bytes).scoped(job.tenant)
    result: dict[str, Any] = {"line": line.number, "fingerprint": job.fingerprint(line), "status": 0}
    try:
        request = _parse(line, job.settings.limits)
        if "id" in request:
            result["id"] = request.pop("id")
        # The default profile comes from the job's settings, since a cluster's worker would otherwise use its own.
        profile = job.profile or (None if request.get("target") else resolve_profile(None, job.settings))
        package = compile_request(request, budget=job.budget, profile=profile, store=store)
        _hold(store, package.handle)
        status = 0 if package.fits and package.fidelity.passed else BudgetError.exit_code
        result |= {"status": status, "package": package.to_dict()}
        if any(_UNSTORED in warning for warning in package.fidelity.warnings):
            result["fingerprint"] = ""
    except CogcError as error:
        result |= {"status": error.exit_code, "error": f"line {line.number}: {str(error).removeprefix('request, ')}"}
    except Exception as error:  # noqa: BLE001 (a bug that one request meets must not cost the others)
        result |= {"status": CogcError.exit_code, "error": f"line {line.number}: cogc failed with {error!r}"}
    if result["status"] == CogcError.exit_code:
        result["fingerprint"] = ""
    data = json.dumps(result, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"
    return Done(data, result["status"], result.get("error"))


def resume(
    job: Job, lines: Iterator[RequestLine], output: Path, store: Store | None
) -> tuple[list[int], list[RequestLine]]:
    """Cut an earlier run's output back to the results that still hold, and consume their lines.

    A result holds if its fingerprint is the same and its handle is in `store`. With no store, handles go unchecked.
    Returns those results' statuses, and the line that was read beyond them, if any.
    """
    statuses: list[int] = []
    with output.open("r+b") as file:
        if not _RESULT_OPENING.startswith(file.read(len(_RESULT_OPENING))):
            raise InputError(f"{output} exists and is not a batch's output; remove it, or name another file")
        end = file.seek(0)
        for line in lines:
            if (status := _status_if_current(file.readline(), job.fingerprint(line), store)) is None:
                file.truncate(end)
                return statuses, [line]
            statuses.append(status)
            end = file.tell()
        file.truncate(end)
    return statuses, []


def _status_if_current(data: bytes, fingerprint: str, store: Store | None) -> int | None:
    try:
        result = json.loads(data)
        status, handle = int(result["status"]), result.get("package", {}).get("handle")
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    if not data.endswith(b"\n") or result.get("fingerprint") != fingerprint:
        return None
    if store and handle:
        if missing_originals(store, [handle]):
            return None
        _hold(store, handle)
    return status


def _hold(store: Store, handle: str | None) -> None:
    """Protect a result's original from eviction for a day, or in a full store the later results would push it out."""
    if handle:
        store.hold([handle], holder=f"batch {handle}", until=time.time() + RECENT_SECONDS)


def _parse(line: RequestLine, limits: Limits) -> dict[str, Any]:
    if line.text is None:
        raise InputError(f"it is over {limits.input_bytes:,} bytes; split it, or raise limits.input_bytes")
    if not line.text.lstrip().startswith("{"):
        raise InputError(f"{line.text[:20]!r} does not open a JSON object; give one whole request a line")
    request: dict[str, Any] = parse_document(line.text, "request", limits, Request)
    return request


@functools.cache
def _open_store(location: str, cap_bytes: int) -> Store:
    return Store.open(location, cap_bytes=cap_bytes)


@contextmanager
def local_workers(count: int | None) -> Iterator[tuple[Executor, int]]:
    """An executor, and how many requests to keep under way on it."""
    count = count or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    # A forked process would share its parent's connection to the store.
    executor = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        yield executor, count * _AHEAD_PER_WORKER
    except BrokenExecutor as error:
        raise CogcError(_LOST) from error
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def cluster_workers(address: str) -> Iterator[tuple[Executor, int]]:
    distributed = require_extra("dask", "distributed")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(f"--scheduler {address} is not an address; write tcp://HOST:PORT") from error
    except OSError as error:
        raise CogcError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        if not (threads := sum(client.nthreads().values())):
            _log.warning(f"the cluster at {address} has no workers; waiting for one")
            client.wait_for_workers(1)
        try:
            yield client.get_executor(pure=False), max(threads, _LEAST_CLUSTER) * _AHEAD_PER_WORKER
        except (distributed.KilledWorker, CancelledError) as error:
            raise CogcError(_LOST) from error


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
