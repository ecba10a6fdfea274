"""The stores that the proxy plans on: one that keeps no request waiting, and one for shadow mode."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self

from cogc.compiler.handles import Original, name_only
from cogc.errors import StoreError
from cogc.store.database import Database
from cogc.store.handles import note_name
from cogc.store.schema import in_memory
from cogc.store.store import Store

# A request waits `_WAIT_SECONDS` for a lock or connection. If that fails, the store is not tried for `_REST_SECONDS`.
_WAIT_SECONDS, _REST_SECONDS = 5.0, 20.0


@dataclass(frozen=True)
class ImpatientStore(Store):
    """A store that does not keep requests waiting. Failing open is no use if each request first waits minutes."""

    # Until when to fail at once, and why, keyed by `write`. A store that is locked for writes may still be readable.
    _outages: dict[bool, tuple[float, str]] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, store: Store) -> Self:
        store.database.wait_at_most(_WAIT_SECONDS)
        return cls(store.database, store.tenant, store.cap_bytes)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Database]:
        started = time.monotonic()
        for until, reason in (self._outages.get(kind, (0, "")) for kind in (False, write)):
            if started < until:
                raise StoreError(reason)
        try:
            with self.database.transaction(write=write) as db:
                yield db
        except StoreError as error:
            # Only a slow failure starts an outage, since retrying after a quick one costs nothing.
            if (now := time.monotonic()) - started > _WAIT_SECONDS / 2:
                self._outages[write] = now + _REST_SECONDS, str(error)
            raise


class ShadowStore(Store):
    """An in-memory store for shadow mode, whose unsent plans must stay out of the real journal. It keeps no text."""

    @classmethod
    def empty(cls) -> Self:
        return cls(in_memory())

    def put(self, original: Original) -> str:
        note_name(self, name := name_only(original))
        return name
