"""`cogc.Memory`: what the user said once, for later conversations."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from cogc.api.files import read_text
from cogc.api.settings import load_settings
from cogc.api.wiring import StoreLike, check_budget, resolve_model, resolve_store, wire
from cogc.compiler.engine import Engine
from cogc.compiler.rank import Ranker
from cogc.core.errors import CogcError, InputError
from cogc.core.profiles import Profile
from cogc.core.secrets import has_secret
from cogc.core.statements import lasting_statements
from cogc.core.tokens import Tokenizer
from cogc.memory import erase, exchange, merge, proposals, queue, reports
from cogc.memory.capture import capture, holds_everywhere
from cogc.memory.entries import LONGEST_TEXT, Entry, Kind, Procedure, Tier, TierName, digest, fingerprint, timestamp
from cogc.memory.log import Log, logs_of_scope, open_log
from cogc.memory.projects import LOCAL_SCOPE, git_author, project_label
from cogc.memory.recall import SMALLEST_BUDGET, Recall, recall
from cogc.memory.search import search
from cogc.models.chat import Model

_ID = re.compile(r"[0-9a-f]{4,64}")


class Memory:
    """One scope's entries: a user's, a customer's or an agent's. Scopes never see each other.

    A memory reads the scope's user tier, its project's (`label`) and its worker's, and writes to the narrowest of
    these that it has. `folder` is where settings and git's `user.name` are looked up.
    """

    def __init__(
        self,
        scope: str,
        *,
        label: str | None = None,
        worker: str = "",
        author: str | None = None,
        folder: str | os.PathLike[str] | None = None,
        store: StoreLike | None = None,
        profile: str | Profile | None = None,
        tokenizer: str | Tokenizer | None = None,
        ranker: str | Ranker | None = None,
        model: str | Model | None = None,
    ) -> None:
        if not isinstance(scope, str) or not scope.strip():
            raise InputError(f"the scope is {scope!r}; name whose memory this is, or use no memory if that is unknown")
        _check_strings(label=label or "", worker=worker, author=author or "")
        self._folder = Path(folder or ".").absolute()
        self._all_settings = load_settings(self._folder)
        self.settings = self._all_settings.memory
        self.store = resolve_store(store or self.settings.dir or None, self._all_settings)
        labels = [label] if label is not None else [name.strip() for name in self.settings.repos] or [""]
        self.tier = Tier(scope, labels[0], worker)
        self._tiers = list(dict.fromkeys([self.tier, *(Tier(scope, name) for name in labels), Tier(scope)]))
        self._author = self.settings.author or None if author is None else author
        self._wiring: dict[str, Any] = {"profile": profile, "tokenizer": tokenizer, "ranker": ranker}
        model = model or self.settings.model
        self._model = resolve_model(model, self._all_settings) if model else None

    @classmethod
    def for_project(cls, folder: str | os.PathLike[str] = ".", *, scope: str = LOCAL_SCOPE, **options: Any) -> Self:
        """The memory of the project that a folder is in. Its label is the first of `repos`, else made from its path."""
        if options.get("label") is None and not load_settings(Path(folder)).memory.repos:
            options["label"] = project_label(Path(folder))
        return cls(scope, folder=folder, **options)

    def observe(self, text: str, *, conversation: str = "", trace: str = "") -> tuple[Entry, ...]:
        """Keep the lasting sentences of one message by the user, and return the new entries.

        A message is read once in a conversation, however often it is resent. Give each turn its own `trace` if the
        same words in a later turn should count again.
        """
        _check_strings(text=text, conversation=conversation, trace=trace)
        mark = digest("message", conversation, trace, text)
        if not self.settings.capture:
            return ()
        with open_log(self.store, self.tier) as log:
            if conversation and log.has_seen(mark):
                return ()
        if not (statements := capture(text, self._model)) and self._model is None:
            return ()
        tiers = [self._tier("user" if holds_everywhere(each.text) else None) for each in statements]
        drafts = [self._draft(each.text, each.kind, conversation, trace or mark[:16]) for each in statements]
        with open_log(self.store, self.tier, write=True) as log:
            if conversation and not log.see(mark):
                return ()
            queued = [(tier, self._enqueue(tier, draft)) for tier, draft in zip(tiers, drafts, strict=True)]
        self.flush()
        kept = [self._outcome(tier, entry) for tier, entry in queued if entry]
        return tuple(dict.fromkeys(entry for entry in kept if entry))

    def remember(
        self, text: str, *, pin: bool = False, tier: TierName | None = None, conversation: str = "", trace: str = ""
    ) -> Entry:
        """Keep a text on the user's say-so, lasting or not, and return its entry: the old one, if it is a repeat."""
        _check_strings(text=text, conversation=conversation, trace=trace)
        kind: Kind = next((each.kind for each in lasting_statements(_checked(text))), "note")
        draft = self._draft(text.strip(), kind, conversation, trace)
        self.flush()
        with open_log(self.store, self._tier(tier), write=True) as log:
            entry = merge.insist(log, replace(draft, label=self._tier(tier).label))
            return _pinned(log, entry, True) if pin else entry

    def recall(self, query: str = "", *, budget: int | None = None, exclude: Iterable[str] = ()) -> Recall:
        """What bears on a query, dated and marked as background. `exclude` has the ids of entries already shown."""
        _check_strings(query=query)
        budget = check_budget(self.settings.budget_tokens if budget is None else budget)
        if budget < SMALLEST_BUDGET:
            raise InputError(f"budget is {budget}; a recall needs at least {SMALLEST_BUDGET} tokens")
        if not self.settings.recall:
            return Recall()
        self.flush()
        return recall(self.store, self._tiers, query, budget, self._engine, frozenset(exclude))

    def search(self, query: str = "", *, limit: int = 20, history: bool = False) -> tuple[Entry, ...]:
        """The entries that match, best first; with no query, all. `history` adds those that were superseded."""
        _check_strings(query=query)
        self.flush()
        return search(self.store, self._tiers, query, check_budget(limit, "limit"), self._engine.ranker, history)

    def pin(self, entry_id: str, *, pinned: bool = True) -> Entry:
        """Put an entry first in every recall, or stop doing so."""
        with self._finding(entry_id, _live, "live entry") as (log, entry):
            return _pinned(log, entry, pinned)

    def resolve(self, entry_id: str, *, keep_all: bool = False) -> tuple[Entry, ...]:
        """Settle the conflict that an entry is in, for that entry or for all its sides, and return what is kept."""
        with self._finding(entry_id, lambda log, _: log.in_conflict(), "side of a conflict") as (log, entry):
            sides = log.sides(entry.conflict)
            return tuple(merge.resolve(log, sides, sides if keep_all else [entry]))

    def forget(self, entry_id: str) -> int:
        """Erase an entry, and any other with the same words, from the store's files. Returns how many are gone."""
        with self._finding(entry_id, _with_content, "entry") as (log, entry):
            erased = erase.erase_words(self.store, log, entry.fingerprint)
        self.store.database.scrub()
        return erased

    def forget_all(self, *, tier: TierName | None = None) -> int:
        """Erase the whole scope, with every project and worker in it, or only one tier. Returns how many are gone."""
        with self.store.transaction(write=True) as db:
            tenant = self.store.tenant
            logs = [Log(db, tenant, self._tier(tier).key)] if tier else logs_of_scope(db, tenant, self.tier.scope)
            erased = sum(erase.erase_log(self.store, log) for log in logs)
        self.store.database.scrub()
        return erased

    def propose(
        self,
        text: str,
        *,
        by: str = "",
        steps: Sequence[str] = (),
        triggers: Sequence[str] = (),
        sources: Sequence[str] = (),
        conversation: str = "",
        trace: str = "",
    ) -> Entry | None:
        """Offer a note, or with `steps` a procedure that has `text` as its title. It is not recalled until approved.

        Returns None if it is known already, or was rejected or forgotten before.
        """
        _check_strings(text=text, by=by, conversation=conversation, trace=trace)
        steps, triggers, sources = _listed("steps", steps), _listed("triggers", triggers), _listed("sources", sources)
        procedure = Procedure(_checked(text), steps, triggers) if steps else None
        text = _checked(procedure.text if procedure else text)
        draft = self._draft(text, "procedure" if procedure else "note", conversation, trace)
        draft = replace(draft, procedure=procedure, sources=sources, proposed_by=by or self.tier.worker or "a model")
        with open_log(self.store, self._shared_tier, write=True) as log:
            return proposals.propose(log, draft)

    def proposals(self) -> tuple[Entry, ...]:
        """What waits for review, oldest first."""
        with self._reading() as logs:
            return tuple(entry for log in logs for entry in proposals.waiting(log))

    def approve(self, proposal_id: str) -> Entry:
        """Make a proposal an entry. This is for a person to call: never offer it to a model as a tool."""
        author = self.author
        with self._finding(proposal_id, lambda log, _: proposals.waiting(log), "proposal") as (log, proposal):
            proposals.remove(log, proposal)
            return merge.insist(log, replace(proposal, author=author))

    def reject(self, proposal_id: str) -> Entry:
        """Erase a proposal, and return it. The same words cannot be proposed again."""
        with self._finding(proposal_id, lambda log, _: proposals.waiting(log), "proposal") as (log, proposal):
            proposals.reject(log, proposal)
            return proposal

    def procedures(self) -> list[dict[str, Any]]:
        """The approved procedures, as a compile request's `procedures` takes them."""
        with self._reading() as logs:
            return [entry.as_procedure() for log in logs for entry in log.procedures()]

    def status(self) -> reports.Status:
        with self._reading() as logs:
            return reports.status(logs, self.store.database.location, self.tier, time.time())

    def dream(self) -> reports.Dream:
        """A digest of what is known, and the open conflicts. It never writes."""
        with self._reading() as logs:
            return reports.dream(logs)

    def export_to(self, folder: str | os.PathLike[str], *, tier: TierName | None = None) -> None:
        """Write one tier, by default the narrowest, as `committed.json` and `queue.json`."""
        with open_log(self.store, self._tier(tier)) as log:
            files = exchange.export(log)
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
            for name, text in files.items():
                partial = Path(folder, f".{name}.{os.getpid()}")
                partial.write_bytes(text.encode())
                partial.replace(Path(folder, name))
        except OSError as error:
            raise CogcError(f"cannot write to {folder}: {error.strerror}") from error

    def import_from(self, path: str | os.PathLike[str], *, tier: TierName | None = None) -> exchange.Merged:
        """Merge an export, its folder or one file of it, into one tier: all of it or, if any is faulty, none."""
        paths = [Path(path)]
        if paths[0].is_dir():
            paths = [Path(path, exchange.COMMITTED), *Path(path).glob(exchange.QUEUE)]
        limits = self._all_settings.limits
        theirs = [entry for each in paths for entry in exchange.parse(read_text(each, limits), str(each))]
        self.flush()
        with open_log(self.store, self._tier(tier), write=True) as log:
            merged = exchange.merge_in(self.store, log, theirs)
        if merged.erased:
            self.store.database.scrub()
        return merged

    def flush(self) -> None:
        """Commit what is queued and due. Each capture, recall and search does so too."""
        for tier in self._tiers:
            queue.drain(self.store, tier, time.time(), self.settings.queue_max_entries)

    @property
    def author(self) -> str:
        return git_author(self._folder) if self._author is None else self._author

    @cached_property
    def _engine(self) -> Engine:
        return wire(self._all_settings, store=self.store, **self._wiring)

    @property
    def _shared_tier(self) -> Tier:
        """Where a worker's proposals go, so that the person who reviews the project's sees them."""
        return replace(self.tier, worker="")

    def _tier(self, name: TierName | None) -> Tier:
        if found := next((tier for tier in self._tiers if name in (None, tier.name)), None):
            return found
        names = " or ".join(dict.fromkeys(tier.name for tier in self._tiers))
        raise InputError(f"this memory has no {name!r} tier; use {names}, or give it a label or a worker")

    def _draft(self, text: str, kind: Kind, conversation: str, trace: str) -> Entry:
        return Entry(
            id="",
            state="pending",
            text=text,
            kind=kind,
            time=timestamp(time.time()),
            author=self.author,
            conversation=conversation,
            trace=trace or digest(conversation, text)[:16],
            label=self.tier.label,
            fingerprint=fingerprint(text),
        )

    def _enqueue(self, tier: Tier, draft: Entry) -> Entry | None:
        with open_log(self.store, tier, write=True) as log:
            if merge.is_barred(log, draft):
                return None
            return queue.enqueue(log, replace(draft, label=tier.label), time.time())

    def _outcome(self, tier: Tier, queued: Entry) -> Entry | None:
        """What a queued entry has become. None if it was a repeat, or was dropped."""
        with open_log(self.store, tier) as log:
            entry = log.get(queued.id) or next((q.entry for q in queue.waiting(log) if q.entry.id == queued.id), None)
        return entry if entry and entry.text else None

    @contextmanager
    def _reading(self) -> Iterator[list[Log]]:
        with self.store.transaction() as db:
            yield [Log(db, self.store.tenant, tier.key) for tier in self._tiers]

    @contextmanager
    def _finding(
        self, entry_id: str, listing: Callable[[Log, str], list[Entry]], what: str
    ) -> Iterator[tuple[Log, Entry]]:
        """The one entry of a listing whose id starts with these digits, and its log, open for writing."""
        if not _ID.fullmatch(prefix := str(entry_id).strip().lower()):
            raise InputError(f"{entry_id!r} is not an id; give at least 4 digits of one that `cogc memory` lists")
        with self.store.transaction(write=True), self._reading() as logs:
            found = [(log, entry) for log in logs for entry in listing(log, prefix) if entry.id.startswith(prefix)]
            if not found:
                raise InputError(f"no {what} has the id {prefix} in this memory; check the scope and the project")
            if len({entry.id for _, entry in found}) > 1:
                raise InputError(f"{len(found)} ids start with {prefix}; give more digits")
            yield found[0]


def _live(log: Log, prefix: str) -> list[Entry]:
    return [entry for entry in log.starting(prefix) if entry.state == "live"]


def _with_content(log: Log, prefix: str) -> list[Entry]:
    return [entry for entry in log.starting(prefix) if entry.text] + [item.entry for item in queue.waiting(log)]


def _pinned(log: Log, entry: Entry, pinned: bool) -> Entry:
    return (
        entry if entry.pinned == pinned else log.save(replace(entry, pinned=pinned, pin_changes=entry.pin_changes + 1))
    )


def _check_strings(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str):
            raise InputError(f"{name} is of type {type(value).__name__}; give a string")


def _checked(text: str) -> str:
    if not 0 < len(text := text.strip()) <= LONGEST_TEXT:
        raise InputError(f"the text has {len(text):,} characters; an entry takes 1 to {LONGEST_TEXT:,}")
    if has_secret(text):
        raise InputError("the text holds what looks like a secret, so it was not stored; say where the secret is kept")
    return text


def _listed(name: str, texts: Sequence[str]) -> tuple[str, ...]:
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise InputError(f"{name} is not a list of strings; give one")
    return tuple(_checked(text) for text in texts if text.strip())
