"""`cogc.Memory`: what the user said once, for later conversations."""

import logging
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self, get_args

from msgspec.structs import replace

from cogc.compiler.plugins import Engine, Ranker
from cogc.compiler.profiles import Profile
from cogc.engine import StoreLike, check_budget, resolve_model, resolve_store, wire
from cogc.errors import InputError
from cogc.inputs.files import read_text
from cogc.language.statements import lasting_statements
from cogc.language.statements.parse import parse
from cogc.memory import commits, exports, listings, review
from cogc.memory.capture import Captured, Grade, capture
from cogc.memory.corrections import Among, erase, find, held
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
    path_of,
    storable,
    storable_list,
    string_list,
    timestamp,
)
from cogc.memory.log import Log
from cogc.memory.projects import LOCAL_SCOPE, UNKNOWN_PROJECT, git_author, project_label, project_root
from cogc.memory.recall import SMALLEST_BUDGET, Recall, recall
from cogc.memory.search import search
from cogc.models.chat import Model
from cogc.settings import load_settings
from cogc.store import threads
from cogc.store.conversations import drop_journals_showing
from cogc.store.memories import tiers_of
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
        self._logs = [Log(self.store, scope, tier.key, tier.label) for tier in self._tiers]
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
        own, mark = self._log(), digest("message", conversation, trace, text)
        if not self.settings.capture or own.has_seen(mark):
            return Observed()
        previous, found = own.latest_words(conversation), capture(text, self._model)
        if not (conversation or previous or found.sentences or found.unwanted):
            return Observed()
        drafts = [self._routed(each, conversation, trace or mark[:16]) for each in found.sentences]
        with self._erasing() as erased:
            # Another process may have read the message meanwhile.
            if own.has_seen(mark):
                return Observed()
            if conversation:
                own.see(mark)
            if found.takes_back:
                for log, words in product(self._logs, previous):
                    erased += erase(log, held(log, words))
            for log, unwanted in product(self._logs, found.unwanted):
                erased += erase(log, [entry for entry in held(log) if unwanted.covers(entry.text)])
            taken = [(log, entry) for log, draft, grade in drafts if (entry := self._take(log, draft, grade))]
            own.set_latest_words(conversation, (entry.fingerprint for _, entry in taken))
        self.flush()
        observed = Observed(dict.fromkeys(filter(None, (commits.outcome(log, entry) for log, entry in taken))))
        is_obeyed = all(any(unwanted.covers(entry.text) for entry in erased) for unwanted in found.unwanted)
        if not is_obeyed and not any(parse(entry.text).retracts for entry in observed):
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
        with self.store.transaction(write=True):
            old_log, old = (None, None) if replaces is None else find(self._logs, replaces, "live entry")
            log = old_log if old_log and tier is None else self._log(tier)
            if old and kind == "note" and not old.procedure:
                # A reworded rule stays a rule, since a recall favours rules over notes.
                draft = replace(draft, kind=old.kind)
            entry = commits.insist(log, replace(draft, label=log.label))
            review.drop_overtaken(log, draft)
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
        return recall(self._logs, query, budget, self._engine, set(string_list(exclude, "exclude")))

    def search(self, query: str = "", *, limit: int = 20, history: bool = False) -> tuple[Entry, ...]:
        """Up to `limit` entries that match `query`, best first, or the foremost. `history` adds superseded ones."""
        check_strings(query=query)
        self.flush()
        return search(self._logs, query, check_budget(limit, "limit"), self._engine.ranker, history)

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
        with self._erasing() as erased, self._finding(entry_id, "entry") as (log, entry):
            erased += erase(log, held(log, entry.fingerprint))
        return len(erased)

    def forget_all(self, *, tier: TierName | None = None) -> int:
        """Erase the whole scope, with every project and worker in it, or only one `tier`. Returns how many."""
        scope = self.tier.scope
        with self._erasing() as erased:
            whole_scope = [Log(self.store, scope, key) for key in tiers_of(self.store, digest(scope))]
            for log in whole_scope if tier is None else [self._log(tier)]:
                erased += erase(log, held(log))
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
        with self.store.transaction(write=True):
            # A worker's proposals go to its project's tier, so that whoever reviews the project sees them.
            return review.propose(self._logs[1 if self.tier.worker else 0], draft)

    def proposals(self) -> tuple[Entry, ...]:
        """What waits for review, oldest first: a model's proposals, and candidates, which have no `proposed_by`."""
        return tuple(sorted((each for log in self._logs for each in review.waiting(log)), key=lambda each: each.time))

    def doubtful(self) -> tuple[Entry, ...]:
        """Live entries that an earlier release captured and this one would not. `approve` or `reject` settles one."""
        return tuple(entry for log in self._logs for entry in log.all() if review.is_doubtful(log, entry))

    def approve(self, proposal_id: str) -> Entry:
        """Commit or keep what waits for review under `proposal_id`. Never offer this to a model as a tool."""
        author = self.author
        with self._finding(proposal_id, "proposal") as (log, entry):
            log.remove_proposal(entry.id)
            log.vouch(entry)
            return entry if entry.state == "live" else commits.insist(log, replace(entry, author=author))

    def reject(self, proposal_id: str) -> Entry:
        """Erase what waits for review under `proposal_id`, and return it. Its words are not offered again."""
        with self._erasing(in_states=False) as erased, self._finding(proposal_id, "proposal") as (log, entry):
            erased += erase(log, held(log, entry.fingerprint) if entry.state == "live" else [entry])
        return entry

    def procedures(self) -> list[dict[str, Any]]:
        """The approved procedures, as a compile request's `procedures` takes them."""
        return [entry.as_procedure() for log in self._logs for entry in log.procedures()]

    def status(self) -> listings.Status:
        """Counts of entries, conflicts, proposals, pending commits and tombstones."""
        with self.store.transaction():
            return listings.status(self._logs, self.store.database.location, self.tier, time.time())

    def dream(self) -> listings.Dream:
        """A digest of what is known, and the open conflicts. It never writes."""
        with self.store.transaction():
            return listings.dream(self._logs)

    def export_to(self, folder: str | os.PathLike[str], *, tier: TierName | None = None) -> None:
        """Write one `tier`, by default the narrowest, to `folder` as `committed.json` and `queue.json`."""
        exports.export(self._log(tier), path_of(folder, "folder"))

    def import_from(self, path: str | os.PathLike[str], *, tier: TierName | None = None) -> exports.Merged:
        """Merge the export at `path`, a folder or one file, into one `tier`: all of it or, if faulty, none."""
        paths = [path_of(path, "path")]
        if paths[0].is_dir():
            paths = [Path(path, exports.COMMITTED), *Path(path).glob(exports.QUEUE)]
        limits = self._all_settings.limits
        theirs = [entry for each in paths for entry in exports.parse(read_text(each, limits), str(each))]
        self.flush()
        with self._erasing() as erased:
            return exports.merge_in(self._log(tier), theirs, erased)

    def flush(self) -> None:
        """Commit what is queued and due. Each capture, recall and search does so too."""
        for log in self._logs:
            commits.drain(log, time.time(), self.settings.queue_max_entries)

    @property
    def author(self) -> str:
        """Who is recorded as the writer of new entries."""
        return git_author(self._folder) if self._author is None else self._author

    @cached_property
    def _engine(self) -> Engine:
        return wire(self._all_settings, store=self.store, **self._wiring)

    def _log(self, name: TierName | None = None) -> Log:
        """The log of a tier, by default the narrowest."""
        for tier, log in zip(self._tiers, self._logs, strict=True):
            if name in (None, tier.name):
                return log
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

    def _routed(self, said: Captured, conversation: str, trace: str) -> tuple[Log, Entry, Grade]:
        """Choose a sentence's tier and draft its entry. A new home, employer or name goes to the old one's tier."""
        draft, parsed = self._draft(said.text, said.kind, conversation, trace), parse(said.text)
        is_users = _EVERY_PROJECT.search(said.text) is not None
        if parsed.person is not None and self.tier.label.startswith(UNKNOWN_PROJECT):
            is_users |= said.kind in ("fact", "preference")
        if parsed.detail:
            is_users |= any(verdict == "update" for _, verdict in commits.compare(self._log("user"), draft))
        log = self._log("user" if is_users else None)
        return log, replace(draft, label=log.label), said.grade

    def _take(self, log: Log, draft: Entry, grade: Grade) -> Entry | None:
        """Queue a draft for commit, or hold it for review. Returns None if it is dropped or memory already has it."""
        if log.tombstones_barring(draft):
            return None
        if grade != "lasting":
            # Unless doubted, a sentence that contradicts an entry is committed, or that entry would still be recalled.
            verdicts = {verdict for each in self._logs for _, verdict in commits.compare(each, draft)}
            if (grade == "candidate" and not verdicts) or (grade == "doubted" and "same" not in verdicts):
                return review.propose(log, draft)
            if grade == "doubted" or verdicts <= {"same"}:
                return None
        review.drop_overtaken(log, draft)
        log.vouch(draft)
        # A request or a permission may be meant for the moment, so it can dispute an entry but not replace it.
        said = parse(draft.text)
        is_for_now = said.permits or said.form.asks is not None or not said.stands_alone
        entry = commits.enqueue(log, draft, time.time(), unsure=grade != "lasting" and not said.retracts and is_for_now)
        return None if log.says(draft) else entry

    @contextmanager
    def _finding(self, entry_id: str, among: Among) -> Iterator[tuple[Log, Entry]]:
        with self.store.transaction(write=True):
            yield find(self._logs, entry_id, among)

    @contextmanager
    def _erasing(self, *, in_states: bool = True) -> Iterator[list[Entry]]:
        """A write transaction, with a list for the entries that the caller erases.

        At its end, the conversation journals that showed those entries are deleted, and the database files are
        scrubbed. With `in_states`, their text is also removed from the state of the conversation that they came from.
        """
        erased: list[Entry] = []
        with self.store.transaction(write=True):
            yield erased
            if not erased:
                return
            # With `memory.dir`, conversations may be in another store. Two connections to one would deadlock.
            default = resolve_store(None, self._all_settings) if self.settings.dir else self.store
            stores = {store.database.location: store for store in (default, self.store)}.values()
            for store in stores:
                drop_journals_showing(store, [entry.id for entry in erased])
                for entry in erased:
                    if in_states and entry.conversation:
                        threads.erase_words(store, entry.conversation, entry.text)
        for store in stores:
            store.database.scrub()
