"""`cogc.Memory`: what the user said once, for later conversations."""

import logging
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, product
from pathlib import Path
from typing import Any, Self, get_args

from msgspec.structs import replace

from cogc.compiler.plugins import Engine, Ranker
from cogc.compiler.profiles import Profile
from cogc.engine import StoreLike, check_budget, resolve_model, resolve_store, wire
from cogc.errors import InputError
from cogc.inputs.files import read_text
from cogc.language.statements import english, lasting_statements
from cogc.language.statements.parse import parse
from cogc.memory import commits, corrections, exports, listings, review
from cogc.memory.capture import Capture, Captured, Grade, capture
from cogc.memory.entries import (
    Entry,
    Kind,
    LearnedProcedure,
    Level,
    Observed,
    Tier,
    TierName,
    check_strings,
    digest,
    fingerprint,
    id_set,
    path_of,
    storable,
    storable_list,
    timestamp,
)
from cogc.memory.log import Log, logs_of_scope, open_log
from cogc.memory.projects import LOCAL_SCOPE, UNKNOWN_PROJECT, git_author, project_label, project_root
from cogc.memory.recall import SMALLEST_BUDGET, Recall, recall
from cogc.memory.search import search
from cogc.models.chat import Model
from cogc.settings import load_settings
from cogc.store import threads
from cogc.store.conversations import drop_journals_showing
from cogc.text.tokens import Tokenizer

_EVERY_PROJECT = re.compile(
    r"(?i)\b(?:in|for|across|on) (?:all|every|any) (?:of )?(?:my |our )?(?:projects?|repos?|repositories)\b|所有项目"
)
_NOTHING_TO_FORGET = "no entry matches the request to forget, so nothing was erased; `cogc memory list` shows them all"

_logger = logging.getLogger("cogc")


class Memory:
    """What one user, customer or agent said once, for later conversations.

    A memory reads the scope's user tier, its project's and its worker's, and writes to the narrowest that it has.

    Args:
        scope: Whose memory this is. Scopes never see each other.
        label: The project's label.
        worker: A worker's name, for a tier of its own within the project.
        author: Who is recorded as the writer. By default the setting, or else git's `user.name`.
        folder: Where settings and git's `user.name` are looked up.
        store: Where entries are kept. By default the user's store.
        profile: The model profile whose tokenizer counts a recall.
        tokenizer: A tokenizer or its name, in place of the profile's.
        ranker: What ranks entries for a query: "lexical", "semantic" or your own.
        model: A model that reads each message too, to point out what lasts and to veto what does not.

    Raises:
        InputError: The scope is empty, or an argument has the wrong type.

    Example:
        >>> memory = cogc.Memory("ada")
        >>> _ = memory.observe("I live in Porto.")
        >>> "Porto" in memory.recall("Where do I live?").text
        True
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
        check_strings(label=label or "", worker=worker, author=author or "")
        self._folder = path_of(folder or ".", "folder").absolute()
        self._all_settings = load_settings(self._folder)
        self.settings = self._all_settings.memory
        if store is None and self.settings.dir:
            store = project_root(self._folder) / Path(self.settings.dir).expanduser()
        self.store = resolve_store(store, self._all_settings)
        labels = [label] if label is not None else [name.strip() for name in self.settings.repos] or [""]
        self.tier = Tier(scope, labels[0], worker)
        self._tiers = list(dict.fromkeys([self.tier, *(Tier(scope, name) for name in labels), Tier(scope)]))
        self._author = (self.settings.author or None) if author is None else author
        self._wiring: dict[str, Any] = {"profile": profile, "tokenizer": tokenizer, "ranker": ranker}
        model = self.settings.model if model is None else model
        self._model = resolve_model(model, self._all_settings) if model else None

    @classmethod
    def for_project(cls, folder: str | os.PathLike[str] = ".", *, scope: str = LOCAL_SCOPE, **options: Any) -> Self:
        """The memory of the project that `folder` is in, within `scope`. The `options` are those of `Memory`.

        Its label is the first of the `memory.repos` setting, or else is made from the project's path.
        """
        if options.get("label") is None and not load_settings(path_of(folder, "folder")).memory.repos:
            options["label"] = project_label(Path(folder))
        return cls(scope, folder=folder, **options)

    def observe(self, text: str, *, conversation: str = "", trace: str = "") -> Observed:
        """Read one message by the user. Keep what is marked as lasting, hold what may last, and obey "forget ...".

        Args:
            text: The user's own words. Never pass a model's reply or a tool's output.
            conversation: The conversation's id. A message is read once in it, however often it is resent.
            trace: The turn's id, if the same words in a later turn should count again.

        Returns:
            A tuple of the new entries, often none. Candidates are not among them. If a request to forget matched
            nothing, its `notice` says so, and so does a warning in the log.

        Raises:
            InputError: An argument is not a string.

        Example:
            >>> [entry.text for entry in cogc.Memory("ada").observe("The build is red. Never push to main.")]
            ['Never push to main.']
        """
        check_strings(text=text, conversation=conversation, trace=trace)
        if not self.settings.capture:
            return Observed()
        mark = digest("message", conversation, trace, text)
        with open_log(self.store, self.tier) as log:
            if conversation and log.has_seen(mark):
                return Observed()
            previous = log.latest_words(conversation)
        found = capture(text, self._model)
        if not (conversation or previous or found.sentences or found.unwanted):
            return Observed()
        drafts = [self._routed(each, conversation, trace or mark[:16]) for each in found.sentences]
        erasing = self._erasing(in_states=bool(found.unwanted))
        with erasing as erased, open_log(self.store, self.tier, write=True) as log:
            if conversation and not log.see(mark):
                return Observed()
            by_request = self._obey(found, previous, erased)
            taken = [(tier, entry) for tier, draft, grade in drafts if (entry := self._take(tier, draft, grade))]
            log.set_latest_words(conversation, (entry.fingerprint for _, entry in taken))
        self.flush()
        with self.store.transaction() as db:
            kept = [commits.outcome(Log(db, self.store.tenant, tier.key), entry) for tier, entry in taken]
        observed = Observed(dict.fromkeys(filter(None, kept)))
        if not all(by_request) and not any(parse(entry.text).retracts for entry in observed):
            observed.notice = _NOTHING_TO_FORGET
            _logger.warning("memory: %s", observed.notice)
        return observed

    def remember(
        self,
        text: str,
        *,
        pin: bool = False,
        tier: TierName | None = None,
        replaces: str | None = None,
        conversation: str = "",
        trace: str = "",
    ) -> Entry:
        """Keep a text because the user asks for it, whether or not it looks lasting.

        Args:
            text: Up to 4,000 characters.
            pin: Put it first in every recall.
            tier: "user", "project" or "worker". By default the replaced entry's, or else the narrowest.
            replaces: The id of an entry that this one makes history.
            conversation: The conversation's id, kept as provenance.
            trace: The turn's id, kept as provenance.

        Returns:
            The new entry, or the old one if the text repeats it.

        Raises:
            InputError: The text is empty, too long or holds a secret, or no live entry has the id `replaces`.

        Example:
            >>> memory = cogc.Memory("grace")
            >>> old = memory.remember("Run tests with pytest.")
            >>> new = memory.remember("Run tests with make test.", replaces=old.id)
            >>> memory.search() == (new,)
            True
        """
        check_strings(text=text, conversation=conversation, trace=trace)
        kind: Kind = next((each.kind for each in lasting_statements(storable(text))), "note")
        draft = self._draft(text.strip(), kind, conversation, trace)
        self.flush()
        with self.store.transaction(write=True), self._reading() as logs:
            old_log, old = (None, None) if replaces is None else corrections.find(logs, replaces, "live entry")
            home = self._tiers[logs.index(old_log)] if old_log and tier is None else self._tier(tier)
            if old and kind == "note" and not old.procedure:
                # A reworded rule is still a rule, and a recall favours those.
                draft = replace(draft, kind=old.kind)
            with open_log(self.store, home, write=True) as log:
                entry = commits.insist(log, replace(draft, label=home.label))
                for candidate in review.repeated(log, draft):
                    log.remove_proposal(candidate.id)
                if old_log and old and old.id != entry.id:
                    commits.supersede(old_log, old, entry)
                    commits.close_lone_conflicts(old_log)
                    entry, pin = log.get(entry.id) or entry, pin or old.pinned
                return commits.pin(log, entry, True) if pin else entry

    def recall(self, query: str = "", *, budget: int | None = None, exclude: Iterable[str] = ()) -> Recall:
        """What a model should be shown for a query: the entries that bear on it, dated and marked as background.

        Args:
            query: The task or the question. With none, the foremost entries fill the budget.
            budget: In tokens, at least 64. By default the `memory.budget_tokens` setting.
            exclude: The ids of entries that the model already has.

        Returns:
            The text, which is empty if there is nothing to show, its entries, and how many were left out.

        Raises:
            InputError: The budget is too small, or an argument has the wrong type.

        Example:
            >>> cogc.Memory("nobody").recall("Where do I live?").text
            ''
        """
        check_strings(query=query)
        budget = check_budget(self.settings.budget_tokens if budget is None else budget)
        if budget < SMALLEST_BUDGET:
            raise InputError(f"budget is {budget}; a recall needs at least {SMALLEST_BUDGET} tokens")
        if not self.settings.recall:
            return Recall()
        self.flush()
        return recall(self.store, self._tiers, query, budget, self._engine, id_set(exclude, "exclude"))

    def search(self, query: str = "", *, limit: int = 20, history: bool = False) -> tuple[Entry, ...]:
        """Up to `limit` entries that match `query`, best first, or the foremost. `history` adds superseded ones."""
        check_strings(query=query)
        self.flush()
        return search(self.store, self._tiers, query, check_budget(limit, "limit"), self._engine.ranker, history)

    def pin(self, entry_id: str, *, pinned: bool = True) -> Entry:
        """Put the entry `entry_id` first in every recall or, if `pinned` is false, stop doing so."""
        with self._finding(entry_id, "live entry") as (log, entry):
            return commits.pin(log, entry, pinned)

    def resolve(self, entry_id: str, *, keep_all: bool = False) -> tuple[Entry, ...]:
        """Settle a conflict for its side `entry_id`, or with `keep_all` for every side. Returns what is kept."""
        with self._finding(entry_id, "side of a conflict") as (log, entry):
            sides = log.sides(entry.conflict)
            return tuple(commits.resolve(log, sides, sides if keep_all else [entry]))

    def forget(self, entry_id: str) -> int:
        """Erase the entry `entry_id`, and any with the same words, from the store's files. Returns how many."""
        with self._erasing(in_states=True) as erased, self._finding(entry_id, "entry") as (log, entry):
            erased += corrections.erase_words(self.store, log, entry.fingerprint)
        return len(erased)

    def forget_all(self, *, tier: TierName | None = None) -> int:
        """Erase the whole scope, with every project and worker in it, or only one `tier`. Returns how many."""
        with self._erasing(in_states=True) as erased, self.store.transaction() as db:
            tenant = self.store.tenant
            whole_scope = logs_of_scope(db, tenant, self.tier.scope)
            for log in whole_scope if tier is None else [Log(db, tenant, self._tier(tier).key)]:
                erased += corrections.erase_log(self.store, log)
        return len(erased)

    def propose(
        self,
        text: str,
        *,
        by: str = "",
        steps: Sequence[str] = (),
        triggers: Sequence[str] = (),
        level: Level = "workflow",
        sources: Sequence[str] = (),
        conversation: str = "",
        trace: str = "",
    ) -> Entry | None:
        """Offer a note, or with `steps` a procedure that has `text` as its title. It is not recalled until approved.

        Args:
            text: The note, or the procedure's title.
            by: Who wrote it. By default this memory's worker, or "a model".
            steps: The procedure's steps.
            triggers: Words of the tasks that the procedure is for.
            level: How much it covers: a whole "workflow", a "subtask", or one "function" call.
            sources: What it was learned from.
            conversation: The conversation's id, kept as provenance.
            trace: The turn's id, kept as provenance.

        Returns:
            The proposal, or None if it is known already, or was rejected or forgotten before.

        Raises:
            InputError: A text is empty, too long or holds a secret, or 1,000 proposals are waiting.

        Example:
            >>> memory = cogc.Memory("ada")
            >>> memory.approve(memory.propose("Release", steps=["Tag the commit."]).id).text
            'Release: (1) Tag the commit.'
        """
        check_strings(text=text, by=by, conversation=conversation, trace=trace)
        steps, triggers = storable_list(steps, "steps"), storable_list(triggers, "triggers")
        sources = storable_list(sources, "sources")
        if level not in get_args(Level):
            raise InputError(f"level is {level!r}; use one of {', '.join(get_args(Level))}")
        procedure = LearnedProcedure(storable(text), steps, triggers, level) if steps else None
        text = storable(procedure.text if procedure else text)
        draft = self._draft(text, "procedure" if procedure else "note", conversation, trace)
        draft = replace(draft, procedure=procedure, sources=sources, proposed_by=by or self.tier.worker or "a model")
        with open_log(self.store, self._shared_tier, write=True) as log:
            return review.propose(log, draft)

    def proposals(self) -> tuple[Entry, ...]:
        """What waits for review, oldest first: a model's proposals, and candidates, which have no `proposed_by`."""
        with self._reading() as logs:
            return tuple(entry for log in logs for entry in review.waiting(log))

    def doubtful(self) -> tuple[Entry, ...]:
        """Live entries that an earlier release captured and this one would not. `approve` or `reject` settles one."""
        with self._reading() as logs:
            return tuple(entry for log in logs for entry in log.all() if review.is_doubtful(log, entry))

    def approve(self, proposal_id: str) -> Entry:
        """Commit or keep what waits for review under `proposal_id`. Never offer this to a model as a tool."""
        author = self.author
        with self._finding(proposal_id, "proposal") as (log, entry):
            log.remove_proposal(entry.id)
            log.vouch(entry)
            return entry if entry.state == "live" else commits.insist(log, replace(entry, author=author))

    def reject(self, proposal_id: str) -> Entry:
        """Erase what waits for review under `proposal_id`, and return it. Its words are not offered again."""
        with self._erasing() as erased, self._finding(proposal_id, "proposal") as (log, entry):
            if entry.state == "live":
                erased += corrections.erase_words(self.store, log, entry.fingerprint)
            else:
                review.reject(log, entry)
                erased.append(entry.id)
        return entry

    def procedures(self) -> list[dict[str, Any]]:
        """The approved procedures, as a compile request's `procedures` takes them."""
        with self._reading() as logs:
            return [entry.as_procedure() for log in logs for entry in log.procedures()]

    def status(self) -> listings.Status:
        """Counts of entries, conflicts, proposals, pending commits and tombstones."""
        with self._reading() as logs:
            return listings.status(logs, self.store.database.location, self.tier, time.time())

    def dream(self) -> listings.Dream:
        """A digest of what is known, and the open conflicts. It never writes."""
        with self._reading() as logs:
            return listings.dream(logs)

    def export_to(self, folder: str | os.PathLike[str], *, tier: TierName | None = None) -> None:
        """Write one `tier`, by default the narrowest, to `folder` as `committed.json` and `queue.json`."""
        with open_log(self.store, self._tier(tier)) as log:
            files = exports.export(log)
        exports.write(files, path_of(folder, "folder"))

    def import_from(self, path: str | os.PathLike[str], *, tier: TierName | None = None) -> exports.Merged:
        """Merge the export at `path`, a folder or one file, into one `tier`: all of it or, if faulty, none."""
        paths = [path_of(path, "path")]
        if paths[0].is_dir():
            paths = [Path(path, exports.COMMITTED), *Path(path).glob(exports.QUEUE)]
        limits = self._all_settings.limits
        theirs = [entry for each in paths for entry in exports.parse(read_text(each, limits), str(each))]
        self.flush()
        with self._erasing() as erased, open_log(self.store, self._tier(tier), write=True) as log:
            merged = exports.merge_in(self.store, log, theirs)
            erased += merged.erased
        return merged

    def flush(self) -> None:
        """Commit what is queued and due. Each capture, recall and search does so too."""
        for tier in self._tiers:
            commits.drain(self.store, tier, time.time(), self.settings.queue_max_entries)

    @property
    def author(self) -> str:
        """Who is recorded as the writer of new entries."""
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

    def _routed(self, said: Captured, conversation: str, trace: str) -> tuple[Tier, Entry, Grade]:
        """Choose a sentence's tier and draft its entry. A new home, employer or name goes to the old one's tier."""
        draft, parsed = self._draft(said.text, said.kind, conversation, trace), parse(said.text)
        is_users = _EVERY_PROJECT.search(said.text) is not None
        if parsed.person is not None and self.tier.label.startswith(UNKNOWN_PROJECT):
            is_users |= said.kind in ("fact", "preference")
        if parsed.detail:
            with open_log(self.store, self._tier("user")) as log:
                is_users |= any(verdict == "update" for _, verdict in commits.compare(log, draft))
        tier = self._tier("user" if is_users else None)
        return tier, replace(draft, label=tier.label), said.grade

    def _obey(self, found: Capture, previous: Sequence[str], erased: list[str]) -> list[list[str]]:
        """Erase, in every tier, what a message asks to have forgotten. Returns the ids for each request."""
        with self._reading() as logs:
            if found.takes_back:
                for log, words in product(logs, previous):
                    erased += corrections.erase_words(self.store, log, words)
            by_request = [
                [name for log in logs for name in corrections.erase_unwanted(self.store, log, unwanted)]
                for unwanted in found.unwanted
            ]
        erased += chain.from_iterable(by_request)
        return by_request

    def _take(self, tier: Tier, draft: Entry, grade: Grade) -> Entry | None:
        """Queue a draft for commit, or hold it as a candidate. None if it is neither, or says what is known."""
        with open_log(self.store, tier, write=True) as log, self._reading() as logs:
            if commits.is_barred(log, draft):
                return None
            if grade != "lasting":
                # Whatever goes against an entry is committed, or the entry would be recalled as if it still held.
                verdicts = {verdict for each in logs for _, verdict in commits.compare(each, draft)}
                if (grade == "candidate" and not verdicts) or (grade == "doubted" and "same" not in verdicts):
                    review.expire(log)
                    return review.propose(log, draft)
                if grade == "doubted" or verdicts <= {"same"}:
                    return None
            for candidate in review.repeated(log, draft):
                log.remove_proposal(candidate.id)
            is_known = any(each.state == "live" for each in log.saying(draft.fingerprint))
            log.vouch(draft)
            # A request or a permission may be meant for the moment, so it can dispute an entry but not replace it.
            said = parse(draft.text)
            is_for_now = said.permits or said.form.asks is not None or not english.stands_alone(said.spelled)
            is_unsure = grade != "lasting" and not said.retracts and is_for_now
            entry = commits.enqueue(log, draft, time.time(), unsure=is_unsure)
            return None if is_known else entry

    @contextmanager
    def _reading(self) -> Iterator[list[Log]]:
        with self.store.transaction() as db:
            yield [Log(db, self.store.tenant, tier.key) for tier in self._tiers]

    @contextmanager
    def _finding(self, entry_id: str, among: corrections.Among) -> Iterator[tuple[Log, Entry]]:
        with self.store.transaction(write=True), self._reading() as logs:
            yield corrections.find(logs, entry_id, among)

    @contextmanager
    def _erasing(self, *, in_states: bool = False) -> Iterator[list[str]]:
        """A transaction, with a list for the ids that the caller erases. Their journals and traces on disk then go too.

        With `in_states`, their words also leave the state of the conversation in which they were said.
        """
        erased: list[str] = []
        with self.store.transaction(write=True) as db:
            logs = logs_of_scope(db, self.store.tenant, self.tier.scope) if in_states else []
            said = [entry for log in logs for entry in corrections.held(log) if entry.text and entry.conversation]
            yield erased
            stores = [self.store, *([resolve_store(None, self._all_settings)] if erased and self.settings.dir else [])]
            # Two connections to one store would wait for each other.
            stores = list({store.database.location: store for store in reversed(stores)}.values())
            for store in stores:
                drop_journals_showing(store, erased)
                for entry in (entry for entry in said if entry.id in erased):
                    threads.erase_words(store, entry.conversation, entry.text)
        for store in stores if erased else ():
            store.database.scrub()
