"""The gate for requests: does the outgoing request keep what the incoming one must not lose, and invent nothing?

It reads the two requests as a provider would, and relies on none of the planner's own records.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from cogc.compiler.gate import invented_values
from cogc.conversation.history.declared import leaves
from cogc.conversation.history.history import Callers, History
from cogc.conversation.history.messages import (
    CLEARED,
    REMOVED,
    SAID,
    Call,
    Message,
    Readable,
    indices_left_out,
    split_checkpoint,
)
from cogc.conversation.history.tools import Use
from cogc.conversation.history.wire import MOST_CACHE_MARKERS, plain, read_message
from cogc.conversation.preamble.gate import tool_faults
from cogc.conversation.preamble.preamble import Preamble, Shortened
from cogc.models.cache import cache_markers
from cogc.text.json_spans import is_json
from cogc.text.markers import QUOTE

# A function that takes handles and returns those that cannot be expanded.
Missing = Callable[[Collection[str]], Collection[str]]
_CallKey = tuple[str, str, str]

_MARKER = re.compile(r'\[(?:…|/?cogc)(?:[^\[\]\n]|\[[^\[\]\n]*+\])*+\](?: ×\d++)?|"\[cogc\]":"[^"\n]*+"')
_HANDLE = re.compile(r"(?:expand|kept as|…) ([0-9a-f]{8,64})\b")
_TURN_LABEL = re.compile(r"^\(\d+\) ", re.MULTILINE)
_NUMBERED_LINE = re.compile(r"^ *+(\d{1,8}+)(?:→|\t|[|:] ?)", re.MULTILINE)


def faults(
    history: History,
    given: Sequence[Any],
    sent: Sequence[Any],
    start: int = 0,
    *,
    needs_thinking: bool,
    missing: Missing,
) -> list[str]:
    """What is wrong with the messages that are `sent` for the `given` ones, which the history has read.

    If the first `start` messages go out as they did in the last request, only those after them are checked.
    """
    came = history.messages[start:]
    own = {id(raw): message for raw, message in zip(given[start:], came, strict=True)}
    checked = sent[len(sent) - len(came) :] if start else sent
    went = [own.get(id(raw)) or read_message(plain(raw), place) for place, raw in enumerate(checked)]
    unchanged = set(map(id, own.values())).intersection(map(id, went))
    changed = [message for message in went if id(message) not in unchanged]
    found: list[str] = []
    if changed or len(went) != len(came):
        found += _call_faults(came, went, needs_thinking=needs_thinking)
        found += _lost_words(history, start, went, unchanged)
        found += _invented(history, changed, missing)
    return found


def _texts(messages: Iterable[Message]) -> list[str]:
    return [part.text for message in messages for part in message.parts if isinstance(part, Readable)]


def _key(call: Call) -> _CallKey:
    return call.call_id, call.name, call.text


def _call_faults(came: Sequence[Message], went: Sequence[Message], *, needs_thinking: bool) -> Iterator[str]:
    """Check that each call is unaltered and has its thinking and results, and that a file's gaps are all marked."""
    written = {_key(call): (call, message) for message in came for call in message.calls}
    results: defaultdict[_CallKey, list[str]] = defaultdict(list)
    running: dict[_CallKey, bool] = {key: call.is_async for key, (call, _) in written.items()}
    for result in (result for message in came for result in message.results if result.call):
        assert result.call is not None
        results[_key(result.call)].append(result.text)
        running[_key(result.call)] = result.is_running
    answered_ids = {key[0] for key in results}

    callers = Callers[_CallKey]()
    shown: set[_CallKey] = set()
    answered: set[_CallKey] = set()
    for index, message in enumerate(went):
        for call in message.calls:
            shown.add(key := _key(call))
            callers.add(call.call_id, key, index)
            if key not in written:
                yield f"a call of {call.name} has arguments that the agent did not write"
            elif needs_thinking and written[key][1].is_signed and not message.is_signed:
                yield f"a call of {call.name} lacks the thinking that the model needs"
        for result in message.results:
            if (answers := callers.answered(result.call_id)[0]) is None:
                if result.call_id in answered_ids:
                    yield f"the result {result.call_id} lacks its call"
                continue
            answered.add(answers)
            use = written[answers][0].use if answers in written else Use()
            if use.file_shown and not any(is_true_to(result.text, file, use) for file in results[answers]):
                yield f"the text of {use.file_shown} is altered, or has a gap that is not marked"
    for key, (call, _) in written.items():
        if key in shown and key in results and key not in answered and not call.is_async:
            yield f"a call of {call.name} lacks its result"
        if running[key] and key not in shown:
            yield f"a call of {call.name} is left out while it still runs"


def is_true_to(shown: str, file: str, read: Use) -> bool:
    """Whether an excerpt is faithful: each stretch of text between its markers occurs in the file.

    Line numbers are ignored if they count up from the line at which the read began. JSON with a whole value on its
    first line is data, and its excerpt needs only a marker.
    """
    if shown.startswith((file, CLEARED)):
        return True
    shown = shown.partition(f"\n{SAID}")[0].partition(f"\n{REMOVED}")[0]
    runs = _MARKER.split(shown)
    if is_json(file) and file.partition("\n")[0].rstrip().endswith(("}", "]")):
        return len(runs) > 1
    numbers = [int(number) for number in _NUMBERED_LINE.findall(file)]
    if numbers[1:] and str(numbers[0]) == read.first_line and all(b - a == 1 for a, b in pairwise(numbers)):
        runs, file = [_NUMBERED_LINE.sub("", run) for run in runs], _NUMBERED_LINE.sub("", file)
    whole = _unquoted(file)
    return len(runs) > 1 and all(_unquoted(run).strip() in whole for run in runs)


def _unquoted(text: str) -> str:
    return text.replace(QUOTE, "").replace("\r", "")


def _bare(text: str) -> str:
    """A text without whitespace or cogc's quoting marks, so that comparisons ignore layout."""
    return "".join(text.split()).replace(QUOTE.strip(), "")


def _lost_words(history: History, start: int, went: Sequence[Message], unchanged: Collection[int]) -> Iterator[str]:
    """Check that the user's words and the latest copy of all instructions are sent, unless a note names their turn."""
    altered = {n for n in range(start, len(history)) if id(history.messages[n]) not in unchanged}
    spans = [(n, span) for n in sorted(altered) for span in history.messages[n].spans if span.author == "user"]
    if any(span.author == "instructions" for n in altered for span in history.messages[n].spans):
        spans += history.instructions(altered)
    bare = _bare("\n".join(_texts(went))) if spans else ""
    noted = indices_left_out("\n".join(_texts(each for each in went if id(each) not in unchanged)), len(history))
    for index, span in spans:
        if index not in noted and _bare(span.text) not in bare:
            what = "the user's words" if span.author == "user" else "the instructions"
            yield f"{what} in turn {index + 1} are left out, and nothing says so"


def _invented(history: History, changed: Sequence[Message], missing: Missing) -> Iterator[str]:
    """Check that each handle that cogc added can be expanded, and that a checkpoint invents no exact value."""
    texts = _texts(changed)
    handles = {name for text in texts for marker in _MARKER.findall(text) for name in _HANDLE.findall(marker)}
    checkpoints = [_TURN_LABEL.sub("", found) for text in texts if (found := split_checkpoint(text)[0])]
    dead = missing(handles) if handles else ()
    if dead or checkpoints:
        sources = _texts(history.messages)
        sources += [f"{call.name} {call.use.tool}" for message in history.messages for call in message.calls]
        for name in sorted(dead):
            if not any(name in source for source in sources):
                yield f"the handle {name} cannot be expanded"
        for value in invented_values("\n".join(_MARKER.sub("[…]", each) for each in checkpoints), sources):
            # A path may be shown without the folder that the checkpoint names once.
            if not any(f"/{value}" in source for source in sources):
                yield f"the checkpoint has {value!r:.60}, which no turn has"


def preamble_faults(given: Preamble, shortened: Shortened, missing: Missing) -> list[str]:
    """What is wrong with a shortened preamble. Between its markers, a text may hold only parts of its original."""
    items = [each for each in given.sent_opening(shortened).values() if "tools" in each]
    went, text = list(leaves([*plain(given.sent_tools(shortened) or ()), *items])), "\n".join(shortened.texts.values())
    found = list(tool_faults(given.tools, went, text, given.forced))
    for number, sent in shortened.texts.items():
        whole = _bare(given.texts[number].text)
        if not all(_bare(run) in whole for run in _MARKER.split(sent)):
            found.append("the system text is altered")
    handles = {name for marker in _MARKER.findall(text) for name in _HANDLE.findall(marker)} | {shortened.handle}
    dead = [name for name in missing(handles - {""}) if not any(name in each.text for each in given.texts)]
    return found + [f"the handle {name} cannot be expanded" for name in sorted(dead)]


def marker_faults(history: History, sent: Sequence[Any], beside: Sequence[Any]) -> list[str]:
    """What is wrong with the cache markers. `beside` is those that the request has outside its messages."""
    own = [*beside, *(marker for markers in history.markers.values() for marker in markers)]
    markers = [*beside, *cache_markers(sent)]
    found = []
    if len(markers) > max(len(own), MOST_CACHE_MARKERS):
        found.append(f"it has more than {MOST_CACHE_MARKERS} cache markers")
    lifetimes = [marker.get("ttl") == "1h" for marker in cache_markers(sent)]
    if len(markers) > len(own) and lifetimes != sorted(lifetimes, reverse=True):
        found.append("a cache marker that lasts an hour follows a shorter one")
    return found
