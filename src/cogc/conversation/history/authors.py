"""Who wrote each span of a message. It is decided here, once, and everything later asks for the author.

Clients put many things under the user's role. Only plain text in a user's turn is the user's. Text that is set apart by
a tag or a banner, or that comes in or beside a result, is `unknown` unless tools.toml knows better. So a row in that
table can drop boilerplate or name an author, and without the row the text is still kept and still not trusted.
"""

import re
from collections.abc import Iterator
from itertools import dropwhile

from msgspec.structs import replace

from cogc.conversation.history.messages import Message, Result, Span, Text, split_checkpoint
from cogc.conversation.history.tools import Toolbox, Use, unwrapped
from cogc.text.json_spans import is_json
from cogc.text.markers import HEADINGS
from cogc.text.strings import one_line
from cogc.text.words import words

CLIENT_SUMMARY = "the client's summary of earlier turns"
_BETWEEN, _RIDING = "between tagged blocks", "at the end of a tool's result, where the tool could have written it"

# What may start a block: an opening tag, a banner such as "--- Attached files ---", or a marker of cogc's. Code matches
# first, so that whatever it quotes is skipped. A line with more than ten dashes at each end is pasted terminal output.
_DELIMITER = re.compile(
    r"""```.*?(?:```|\Z) | `[^`\n]++`
    | <(?P<tag>[A-Za-z][\w:.-]*+)(?:\ [^<>\n]*+(?<!/))?>
    | ^(?P<rule>[-=]{3,10}+)\ ?(?P<banner>[^\W\d][^\n]{0,200}?)\ ?(?P=rule)\r?$
    | ^\[(?P<marker>cogc\ \w++)""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_CLOSING_TAG = re.compile(r"</([A-Za-z][\w:.-]*+)>")
# HTML's elements that are never closed, so that one which is pasted opens nothing.
_VOID_TAGS = ("br", "hr", "img", "input", "link", "meta")
# A value for `Span.until` that no text contains, so the span runs to the end of its message.
_NEVER = "\0\0"
# Matches a first line that labels the rest as output, such as "Tool result:". People write "Test results: all green",
# so if text follows on the same line, the noun must stand alone or follow a word that programs use, such as "command".
_NOUN = r"(?:result|output|observation|response|content)s?(?:\ (?:of|from|for)(?:\ [^\s:]++){1,3}|\ ?\([^:]*+)?"
_LABEL = re.compile(
    rf"""\[(?!Image|Pasted)[^\]]++\](?:(?:\ \w++){{0,2}}:)?\s*+$
    | [\#*\[\ ]*+(?:[\w-]++\ )?(?:tool|hook)[\ _](?:\S++\ )?(?:{_NOUN}|returned|feedback)(?:[*\]]*+:|[*\]]++|\s*+$)
    | [\#*\ ]*+(?:(?:function|command|action|execution|\w+_\w++)\ )?{_NOUN}[*\ ]*+(?::|$)
    | (?!expected|actual|desired|example|sample)[\w-]++\ {_NOUN}:\s*+$""",
    re.IGNORECASE | re.VERBOSE,
)
# The start of a paragraph in which a client with no tags passes on what the user typed while a tool ran.
_RELAYED = re.compile(r"\n\n(?=[\[(]?(?:\w++ ){0,3}user (?:message|sent|said|says|typed|added)\b)", re.IGNORECASE)
# The most characters that a person is assumed to type into a running agent, or in answer to its question.
_LONGEST_REMARK = 2000
# A tool with one of these words in its name may have put a question to a person.
_ASKING = frozenset({"ask", "question", "human", "clarify", "clarification", "feedback"})
# Finds the user's words in a checkpoint that was fed back: after "(7) user:", or under the heading STANDING RULES.
_USERS_IN_CHECKPOINT = re.compile(
    rf"^\(\d+\) user: (.*?)(?=^(?:\(\d+\) |\[(?:… |/cogc)|(?:{'|'.join(HEADINGS)})(?::|$)))"
    r"|^STANDING RULES[^\n]*\n((?:\(\d+\) [^\n]*\n)+)",
    re.DOTALL | re.MULTILINE,
)
_COGC_BLOCK = re.compile(r"^\[cogc (\w+)(?:(?!^\[cogc ).)*?^\[/cogc \1[^\n]*", re.DOTALL | re.MULTILINE)


def interpret(message: Message, tools: Toolbox, *, is_delegated: bool = False) -> Message:
    """Fill in what each of a message's calls does, and who wrote each of its spans.

    A result must be tied to its call already. In a delegated thread, the user's role belongs to the parent agent.
    """
    for call in message.calls:
        call.use = tools.use(call)
    if message.role not in ("user", "tool"):
        return message
    spans: list[Span] = []
    for place, part in enumerate(message.parts):
        if isinstance(part, Result):
            found = _result_spans(part, tools)
        elif isinstance(part, Text):
            found = _in_context(part.text, spans, message, tools)
        else:
            continue
        spans += [replace(span, place=place) for span in found]
    if is_delegated:
        spans = [replace(s, author="agent", origin="the parent agent") if s.is_typed else s for s in spans]
    message.spans = spans
    message.own_words = "\n".join([span.text for span in spans if span.is_typed])
    return message


def _in_context(text: str, before: list[Span], message: Message, tools: Toolbox) -> list[Span]:
    """The spans of one text block. The spans before it in the message may show that the user did not type it."""
    spans = _text_spans(text, tools)
    if not (before and spans):
        return spans
    last = before[-1]
    if last.until == "" and spans[0].until is None:
        return [Span(last.author, text.strip(), last.origin)]
    if last.until:
        spans = _untyped(spans, last.origin)
        return spans if last.until in text else [*spans[:-1], replace(spans[-1], until=last.until)]
    results = [] if any(_is_interruption(span, tools) for span in before) else message.results
    names = [_skill_name(result.use) for result in results if result.use.action == "skill"]
    if last.origin in tools.markup.commands:
        commands = (span.text for span in before if span.origin in tools.markup.commands)
        names += [one_line(command) for command in commands if command.startswith("/")] or ["a command"]
    if names and any(span.author in ("user", "unknown") for span in spans):
        # The text of a command or a skill follows its name. It may hold tags, and a client may wrap it in one.
        return [Span("instructions", spans[0].text if len(spans) == 1 else text.strip(), names[-1])]
    return _untyped(spans, f"beside the result of {results[-1].use.tool or 'a tool'}") if results else spans


def _untyped(spans: list[Span], origin: str) -> list[Span]:
    return [Span("unknown", span.text, origin) if span.is_typed else span for span in spans]


def _is_interruption(span: Span, tools: Toolbox) -> bool:
    """Whether a span is the client's notice that the user stopped the agent, so that the user speaks next."""
    return span.author == "client" and span.text.startswith((*tools.markup.interruptions, *tools.clients.refusals))


def _text_spans(text: str, tools: Toolbox) -> list[Span]:
    """The spans of a text under the user's role, in order."""
    # A text has a checkpoint if the caller gave fitted messages back as history.
    checkpoint, text = split_checkpoint(text)
    spans, text = list(_checkpoint_spans(checkpoint)) if checkpoint else [], _COGC_BLOCK.sub("", text)
    if whole := _by_opening(text.strip(), tools):
        return [*spans, whole]
    return spans + [span for span in _delimited(text, tools) if span.text]


def _checkpoint_spans(checkpoint: str) -> Iterator[Span]:
    yield Span("client", checkpoint, "cogc")
    for said, rules in _USERS_IN_CHECKPOINT.findall(checkpoint):
        yield Span("user", (said or re.sub(r"(?m)^\(\d+\) ", "", rules)).strip())


def _by_opening(text: str, tools: Toolbox) -> Span | None:
    """The whole text as one span, if its first words say what it is."""
    clients, first_line = tools.clients, text[:300].partition("\n")[0]
    if tools.asks_for_summary(text):
        return Span("client", text)
    if text.startswith(clients.summaries):
        return Span("agent", text, CLIENT_SUMMARY)
    if text.startswith(clients.skills):
        return Span("instructions", text, _instructions_name(text, tools))
    if text.startswith(tools.outputs):
        return Span("tool", text, "output", until=None if "\n" in text else "")
    if not text.startswith(clients.notices) and (label := _LABEL.match(first_line)):
        until = "" if text == label[0].strip() else None
        return Span("unknown", text, one_line(label[0].strip("#*: \r")), until=until)
    return Span("unknown", text, "JSON") if text.endswith(("}", "]")) and is_json(text) else None


def _delimited(text: str, tools: Toolbox) -> Iterator[Span]:
    """The plain text and the blocks that tags or a banner set apart from it.

    A block can forge its own closing tag. So text is not the user's until the last such tag has passed, and nothing
    after a banner is.
    """
    last_closing = {tag[1]: tag.end() for tag in _CLOSING_TAG.finditer(text)}
    start = position = doubtful_until = 0
    while found := _DELIMITER.search(text, position):
        position, tag, banner = found.end(), found["tag"], found["banner"] or found["marker"]
        is_closed, closing = last_closing.get(tag, 0) > position, f"</{tag}>"
        if not (banner or (tag and _opens_block(found, start, is_closed, tools))):
            continue
        yield from _plain(text[start : found.start()], tools, doubtful_until - start)
        if not is_closed:
            origin, until = (one_line(banner), _NEVER) if banner else (f"<{tag}>", closing)
            yield Span("unknown", text[found.start() :].strip(), origin, until=until)
            return
        is_output = tools.tag_authors.get(tag) in ("tool", "agent")
        start = position = last_closing[tag] if is_output else text.find(closing, position) + len(closing)
        block = _tagged(tag, text[found.start() : start], tools)
        yield from _untyped([block], _BETWEEN) if found.start() < doubtful_until else [block]
        if block.author != "user":
            doubtful_until = max(doubtful_until, last_closing[tag])
    yield from _plain(text[start:], tools, doubtful_until - start)


def _opens_block(tag: re.Match[str], text_start: int, is_closed: bool, tools: Toolbox) -> bool:
    """Whether a tag is a program's markup, and not one that the user writes about, as in "why is <b>x</b> red?"."""
    text, name = tag.string, tag["tag"]
    before = text[max(text_start, tag.start() - 100) : tag.start()]
    starts_line = not before.rpartition("\n")[2].strip()
    if is_closed:
        return starts_line or _is_compound(name) or name in tools.clients.tags
    ends_line = text[tag.end() : tag.end() + 1] in "\r\n"
    return starts_line and name not in _VOID_TAGS and (ends_line or (_is_compound(name) and not before.strip()))


def _is_compound(tag: str) -> bool:
    """Clients name their tags in several words and HTML does not, so such a tag is probably a client's."""
    return "-" in tag or "_" in tag


def _plain(text: str, tools: Toolbox, doubtful: int) -> Iterator[Span]:
    """The spans of text outside any block: `doubtful` characters of unknown author, client notices, the user's text."""
    if doubtful > 0:
        yield Span("unknown", text[:doubtful].strip(), _BETWEEN)
    lines = text[max(0, doubtful) :].strip().split("\n")
    typed = list(dropwhile(lambda line: line.startswith(tools.clients.notices) or not line.strip(), lines))
    yield from (Span("client", notice.strip()) for notice in lines[: len(lines) - len(typed)])
    yield Span("user", "\n".join(typed).strip())


def _tagged(tag: str, block: str, tools: Toolbox) -> Span:
    """A block with its tags. One whose tag does not tell its author is judged by its opening."""
    body = block.partition(">")[2].rpartition("</")[0].strip()
    author = tools.tag_authors.get(tag, "unknown")
    if block.startswith(tools.clients.notices) or body.startswith(tools.clients.notices):
        return Span("client", block)
    if author == "user":
        return Span(author, body, tag)
    is_instructions = body.startswith(tools.clients.skills) or tools.instructions_file(body.partition("\n")[0])
    if author == "instructions" or (author == "unknown" and is_instructions):
        return Span("instructions", body, _instructions_name(body, tools))
    return Span(author, body, block[: block.index(">") + 1] if author == "agent" else f"<{tag}>")


def _instructions_name(text: str, tools: Toolbox) -> str:
    """A name for a set of instructions. Two copies of one set get the same, so the later supersedes the earlier."""
    first_line = text.partition("\n")[0]
    return one_line(first_line if first_line.startswith("#") else tools.instructions_file(first_line) or first_line)


def _result_spans(result: Result, tools: Toolbox) -> list[Span]:
    """A result's own output, then the blocks that a client appended. Sets `result.output` and `result.author`."""
    use = result.use
    result.output, riders = _split_riders(result.text, use, tools)
    if (quoted := tools.refusal(result.output)) is not None:
        # A file or a web page could open like a refusal, so it is believed only if the client wrote the result.
        is_clients = use.action in ("write", "plan", "ask") or (result.failed and use.action != "other")
        if is_clients:
            result.author = "user"
            typed = "\n".join(span.text for span in _text_spans(quoted, tools) if span.is_typed)
            said = [Span("user", typed, f"refusing {use.tool}")] if typed else []
            return [Span("client", result.output.lstrip().removeprefix("Error: ")), *said, *riders]
        own = Span("unknown", result.output, f"the result of {use.tool or 'a tool'}")
    else:
        own = _output_span(result, tools)
    result.author = own.author
    return [own, *riders]


def _output_span(result: Result, tools: Toolbox) -> Span:
    use, text = result.use, result.output
    if result.failed or tools.is_failure(text) or tools.is_unchanged(text) or text.startswith(tools.clients.notices):
        return Span("tool", text, use.tool)
    if use.action == "ask":
        return Span("user", text, f"answering {use.tool}")
    if use.action == "delegate":
        return Span("agent", text, f"report from {use.tool}")
    if use.action == "skill":
        return Span("instructions", text, _skill_name(use))
    if use.action in ("read", "search") and any(map(tools.instructions_file, use.read)) and not unwrapped(text).status:
        # A partial read gets its own origin, so that it does not supersede an earlier copy of the whole file.
        is_whole = len(use.options) == 1 and use.command in ("", f"cat {use.file_shown}")
        return Span("instructions", text, use.file_shown if is_whole else one_line(use.identity))
    if use.action == "other" and len(text) <= _LONGEST_REMARK and not _ASKING.isdisjoint(words(use.tool)):
        asked = use.argument("question")
        return Span("unknown", text, f"the answer of {use.tool}" + (f' to "{asked}"' if isinstance(asked, str) else ""))
    return Span("tool", text, use.tool)


def _skill_name(use: Use) -> str:
    """The skill's name, or the whole call if it has other arguments, since those may select a different text."""
    name = use.argument("skill")
    return one_line(str(name) if name and len(use.arguments.keys() - {"args"}) == 1 else use.identity)


def _split_riders(text: str, use: Use, tools: Toolbox) -> tuple[str, list[Span]]:
    """A result without the blocks that the client appended to it, and those blocks. The tool could have forged them."""
    riders: list[Span] = []
    end = len(text.rstrip())
    while text.endswith(">", 0, end) and (closing := _CLOSING_TAG.match(text, text.rfind("</", 0, end), end)):
        tag = closing[1]
        if closing.end() < end or (start := _rider_start(text, tag, end, tools)) <= 0:
            break
        rider = _tagged(tag, text[start:end], tools)
        if rider.author == "instructions" and (use.read or use.written):
            # Clients append a folder's instructions to its files. A separate origin keeps a forgery from
            # superseding the real instructions.
            rider = replace(rider, origin=f"a tool's result that names {rider.origin}")
        elif rider.author not in ("client", "agent"):
            rider = Span("unknown", rider.text, _RIDING)
        riders.append(rider)
        end = start
        while end and text[end - 1].isspace():
            end -= 1
    if relayed := _RELAYED.search(text, max(0, end - _LONGEST_REMARK), end):
        riders.append(Span("unknown", text[relayed.end() : end], _RIDING))
        end = relayed.start()
    return (text[:end], riders[::-1]) if riders else (text, [])


def _rider_start(text: str, tag: str, end: int, tools: Toolbox) -> int:
    """The offset at which a result's final block with this tag opens, or 0 if the block is the tool's own output."""
    is_registered = tag in tools.clients.tags
    start = text.rfind(f"<{tag}", 0, end) if is_registered else text.rfind(f"\n<{tag}", 0, end) + 1
    if not text.startswith((f"<{tag}>", f"<{tag} "), start) or tools.tag_authors.get(tag) == "tool":
        return 0
    # A tag of one word is usually HTML or XML, so it counts only as a short paragraph after plain output.
    is_remark = text.endswith("\n\n", 0, start) and end - start <= _LONGEST_REMARK and not text.startswith("<")
    return start if is_registered or _is_compound(tag) or is_remark else 0
