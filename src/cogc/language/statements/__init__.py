"""Finds the sentences of a message that still apply after their turn. Pasted and quoted text does not count."""

import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import astuple, replace

from cogc.language.statements import chinese, english
from cogc.language.statements.grammar import LONGEST, Force, Form, StatementKind
from cogc.language.statements.parse import parse
from cogc.language.statements.voice import BULLET as BULLET
from cogc.language.statements.voice import own_sentences as own_sentences
from cogc.text.sentences import Span
from cogc.text.words import words

# A label ("Hard constraint: ...") or the line that introduces a list ("House rules:") gives its statements their kind.
_LABELS: dict[str, StatementKind] = {
    **dict.fromkeys(["rule", "constraint", "convention", "guideline", "always", "never", "规则", "规范"], "rule"),
    **dict.fromkeys(["preference", "偏好"], "preference"),
    **dict.fromkeys(["decision", "决定"], "decision"),
    **dict.fromkeys(["fact", "stack", "remember", "记住"], "fact"),
}
_LABELLED = re.compile(r"(?aim)^(?:\w{1,12} )?(rule|constraint|preference|decision|fact): .{3,300}$")
# A line that introduces a list counts as its label only if it has at most this many words.
_LONGEST_LEAD_IN = 8


class Utterance(msgspec.Struct, frozen=True):
    """A sentence, word for word, with its place in the message. It has no `kind` if it is only for this turn.

    `marked` means that it applies in later conversations too. That is so if it needs no context, and it either says so
    ("always", "from now on", "remember", a label) or is about its writer.
    """

    text: str
    start: int
    end: int
    kind: StatementKind | None
    marked: bool = False
    is_request: bool = False


class Statement(Utterance, frozen=True):
    """A sentence that holds at least for the rest of its conversation."""

    kind: StatementKind


def is_rule(sentence: str) -> bool:
    """Whether a sentence is a standing instruction (format, style, prohibition, obligation), not a one-off request."""
    return read(BULLET.sub("", sentence[:LONGEST], count=1)).kind == "rule"


def binding(sentence: str) -> Force | None:
    """Whether a sentence explicitly requires or forbids something, with "must", "never" or "do not".

    Use this for documents. They also give plain steps in the imperative, which `is_rule` would take for rules.
    """
    sentence = sentence[:LONGEST]
    return chinese.binding(sentence) if chinese.is_chinese(sentence) else english.binding(sentence)


def read(sentence: str) -> Form:
    return parse(sentence).form


def lasting_statements(message: str) -> list[Statement]:
    """The sentences of a message that outlast their turn. The caller must know that its writer is trusted."""
    return [Statement(*astuple(each)) for each in utterances(message) if each.kind]


def utterances(message: str) -> list[Utterance]:
    """Every sentence of a message that is the writer's own, and not pasted or quoted, with its classification."""
    forms = _forms(message)
    requests = {form.asks for _, form in forms}
    found: list[Utterance] = []
    for (start, end), form in _in_own_voice(message, forms):
        said = parse(message[start:end])
        # In "Write a poem. Do not use commas." the second sentence only qualifies the reply.
        qualifies = bool(requests & {"text", "fiction", "material"}) or (
            form.kind and "answer" in requests and not english.ABOUT_WORK.within(said.spelled)
        )
        statement = Utterance(message[start:end], start, end, None, is_request=form.asks is not None)
        if found and english.REMEMBER_THIS.within(said.spelled) and not form.kind:
            is_clear = parse(found[-1].text).stands_alone and not found[-1].is_request
            found[-1] = replace(found[-1], kind=found[-1].kind or "fact", marked=is_clear)
        elif form.kind and (form.firm or not qualifies):
            statement = replace(statement, kind=form.kind, marked=form.marked)
        may_continue = found and found[-1].kind and not statement.marked
        if may_continue and english.CONTINUATION.opens(said.spelled) and said.is_meant:
            statement = replace(statement, kind=found[-1].kind, marked=found[-1].marked)
        found.append(statement)
    return found


def rule_spans(message: str) -> tuple[Span, ...]:
    """The spans of a message's rules, whether they last or apply only to the work that it asks for."""
    lasting = {(each.start, each.end) for each in utterances(message) if each.kind == "rule"}
    return tuple(sorted(lasting | {span for span, form in _forms(message) if form.kind == "rule"}))


def _in_own_voice(message: str, forms: list[tuple[Span, Form]]) -> Iterator[tuple[Span, Form]]:
    """Leave out a text that is given to be worked on, and what follows "imagine", except for rules about the code.

    The given text is taken to follow the request. If the request ends the message, the text is what precedes it.
    """
    asks = [form.asks for _, form in forms]
    if "material" in asks:
        at = asks.index("material")
        is_last = "\n" not in message[forms[at][0][1] :].rstrip() and not any(form.kind for _, form in forms[at:])
        forms = forms[at:] if is_last else forms[: at + 1]
    in_fiction = False
    for span, form in forms:
        if not in_fiction or (form.kind == "rule" and english.ABOUT_WORK.within(parse(message[slice(*span)]).spelled)):
            yield span, form
        in_fiction = in_fiction or form.asks == "fiction"


def _forms(message: str) -> list[tuple[Span, Form]]:
    """Classify each of the writer's sentences. A labelled line is one statement, however many sentences it has."""
    forms: list[tuple[Span, Form]] = []
    is_task = False
    for start, end, lead_in in own_sentences(message):
        sentence = message[start:end]
        if len(sentence) > LONGEST or (forms and end <= forms[-1][0][1]):
            continue
        form = read(sentence)
        is_task = is_task or (form.asks is not None and not lead_in)
        heading = message[slice(*lead_in)][:LONGEST] if lead_in and not sentence.endswith(("?", "？")) else ""
        if (line := _LABELLED.match(message, start)) and line.end() >= end:
            end, form = start + len(line[0].rstrip()), _labelled(line[1].casefold(), form, is_task=False)
        elif sentence.endswith((":", "：")):
            form = Form(asks=form.asks)
        elif lead_in and (label := _label_of_list(heading)):
            form = _labelled(label, form, is_task=is_task)
            # Under "Never:", an item alone says the opposite of what was meant, so its span takes in the lead-in.
            if parse(heading).negations:
                start = lead_in[0]
                while forms and forms[-1][0][0] >= start:
                    forms.pop()
        forms.append(((start, end), form))
    return forms


def _labelled(label: str, form: Form, *, is_task: bool) -> Form:
    """A label marks a statement as lasting, except for a constraint, a decision or a list under a request.

    Those usually hold only for the task at hand.
    """
    return Form(_LABELS[label], firm=True, marked=form.marked or not (is_task or label in ("constraint", "decision")))


def _label_of_list(lead_in: str) -> str:
    found = words(lead_in)
    if len(found) > _LONGEST_LEAD_IN or read(lead_in).asks:
        return ""
    return next((label for word in found for label in (word, word[:-1]) if label in _LABELS), "")
