"""Where a batch runs: on this machine's cores, or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ProcessPoolExecutor
from contextlib import contextmanager

from cogc.core.errors import CogcError, InputError, require_extra

# Requests queued for each worker, so that one slow request leaves none of them idle.
_AHEAD_PER_WORKER = 16
# A cluster may still be starting its workers, so there is always work queued for this many.
_LEAST_CLUSTER = 16
_CONNECT_SECONDS = 10
_LOST = "a worker died, perhaps for lack of memory; run the same command again to resume"

_log = logging.getLogger("cogc")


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
