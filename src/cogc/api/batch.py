"""Many requests, one a line, compiled side by side and given back in order."""

import functools
import hashlib
import json
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from cogc.api.compiling import compile_request
from cogc.api.documents import parse_document
from cogc.api.settings import Limits, Settings
from cogc.compiler.package import PackageData
from cogc.core import VERSION
from cogc.core.errors import BudgetError, CogcError, InputError
from cogc.core.profiles import Profile
from cogc.core.request import Request
from cogc.core.text import pack
from cogc.store.store import Store

_RESULT_OPENING = b'{"line": '
_UNSTORED = "could not be stored"


class Result(msgspec.Struct, frozen=True):
    """One line of a batch's output. `status` is the exit code that `cogc compile` would have given."""

    line: int
    # Of the request, the options and cogc's version. A later run keeps the result only if this is the same.
    # Empty if the fault was cogc's or the store's, so that a later run tries again.
    fingerprint: str
    status: int
    # The request's own `id`, if it has one.
    id: Any = None
    error: str | None = None
    package: PackageData | None = None


class Line(NamedTuple):
    number: int
    text: str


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

    def fingerprint(self, line: Line) -> str:
        defaults = self.settings.profile, self.settings.profiles, self.settings.ranker
        state = [VERSION, self.budget, msgspec.to_builtins(self.profile), defaults, self.tenant, line]
        return hashlib.sha256(pack(state)).hexdigest()[:16]


def run(job: Job, lines: Iterable[Line], executor: Executor, ahead: int) -> Iterator[Done]:
    """Results in input order. No more than `ahead` requests are under way, so memory does not grow with the input."""
    under_way: deque[Future[Done]] = deque()
    for line in lines:
        under_way.append(executor.submit(compile_line, job, line))
        while under_way and (len(under_way) >= ahead or under_way[0].done()):
            yield under_way.popleft().result()
    while under_way:
        yield under_way.popleft().result()


def compile_line(job: Job, line: Line) -> Done:
    """Raises only if the store cannot be opened, which would fail every other line too."""
    store = _open_store(job.store, job.settings.limits.store_bytes).scoped(job.tenant)
    result: dict[str, Any] = {"line": line.number, "fingerprint": job.fingerprint(line), "status": 0}
    try:
        request = _parse(line, job.settings.limits)
        if "id" in request:
            result["id"] = request.pop("id")
        package = compile_request(request, budget=job.budget, profile=job.profile, store=store)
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


def resume(job: Job, lines: Iterator[Line], output: Path) -> tuple[list[int], list[Line]]:
    """Cut an earlier run's output back to the results that still hold, and consume their lines.

    Returns those results' statuses, and the line that was read beyond them, if any.
    """
    statuses: list[int] = []
    with output.open("r+b") as file:
        if not _RESULT_OPENING.startswith(file.read(len(_RESULT_OPENING))):
            raise InputError(f"{output} exists and is not a batch's output; remove it, or name another file")
        end = file.seek(0)
        for line in lines:
            if (status := _status_if_current(file.readline(), job.fingerprint(line))) is None:
                file.truncate(end)
                return statuses, [line]
            statuses.append(status)
            end = file.tell()
        file.truncate(end)
    return statuses, []


def _status_if_current(data: bytes, fingerprint: str) -> int | None:
    try:
        result = json.loads(data)
        return int(result["status"]) if data.endswith(b"\n") and result["fingerprint"] == fingerprint else None
    except (ValueError, LookupError, TypeError):
        return None


def _parse(line: Line, limits: Limits) -> dict[str, Any]:
    if len(line.text) > limits.input_bytes:
        raise InputError(f"it is over {limits.input_bytes:,} bytes; split it, or raise limits.input_bytes")
    if not line.text.lstrip().startswith("{"):
        raise InputError(f"{line.text[:20]!r} does not open a JSON object; give one whole request a line")
    request: dict[str, Any] = parse_document(line.text, "request", limits, Request)
    return request


@functools.cache
def _open_store(location: str, cap_bytes: int) -> Store:
    return Store.open(location, cap_bytes=cap_bytes)
