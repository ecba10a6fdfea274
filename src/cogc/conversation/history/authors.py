"""Who wrote each span of a message. It is decided here, once, and everything later asks for the author.

Clients put many things under the user's role. Only plain text in a user's turn is the user's. Text that is set apart by
a tag or a banner, or that comes in or beside a result, is `unknown` unless tools.toml knows better. So a row in that
table can drop boilerplate or name an author, and without the row the text is still kept and still not trusted.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from cogc.conversation.history.messages import Author, Message, Result, Span, Text, split_checkpoint
from cogc.conversation.history.tools import Toolbox, Use
from cogc.text.markers import HEADINGS
from cogc.text.strings import one_line

CLIENT_SUMMARY = "the client's summary of earlier turns"

# Code is matched first, so that a tag or a banner which the user quotes in it sets nothing apart.
_DELIMITER = re.compile(
    r"""```.*?(?:```|\Z) | `[^`\n]++`
    | <(?P<tag>[A-Za-z][\w:.-]*+)(?:\ [^<>\n]*+)?>
    | ^(?P<rule>[-=]{3,}+)\ (?P<banner>[^\W\d][^\n]{0,200}?)\ (?P=rule)\r?$
    | ^\[(?P<marker>cogc\ \w++)""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_CLOSING_TAG = re.compile(r"</([A-Za-z][\w:.-]*+)>")
# A first line that labels the rest as something fetched: "[read_file for 'a.py'] Result:", or "Tool output: ...".
_LABEL = re.compile(
    r"\[(?!Image)[^\]]++\](?:.*:)?\s*+$"
    r"|(?i:(?:[\w-]++ )?(?:result|output|observation|response|content)s?(?: (?:of |from |for |\()[^:]*+)?:)"
)
# In a checkpoint the user's words run from their label to the next label, heading or marker. A brief lists only rules.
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
            found = _in_context(_text_spans(part.text, tools), spans, message, tools)
        else:
            continue
        spans += [replace(span, place=place) for span in found]
    if is_delegated:
        spans = [replace(s, author="agent", origin="the parent agent") if s.is_typed else s for s in spans]
    message.spans = spans
    message.own_words = "\n".join([span.text for span in spans if span.is_typed])
    return message


def _in_context(spans: list[Span], before: list[Span], message: Message, tools: Toolbox) -> list[Span]:
    """The spans of one text block. What stands before it in the message may show that its plain text is not typed."""
    if not before:
        return spans
    last, results = before[-1], message.results
    use = results[-1].use if results else Use()
    author: Author
    if last.origin in tools.markup.commands or use.action == "skill":
        # The text of a command or a skill follows its name, and a client may wrap it as a reminder.
        commands = [span.text for span in before if span.origin in tools.markup.commands and span.text.startswith("/")]
        name = one_line(commands[-1]) if commands else _skill_name(use)
        return [Span("instructions", s.text, name) if s.author in ("user", "unknown") else s for s in spans]
    if last.author in ("tool", "unknown") and last.is_label:
        author, origin = last.author, last.origin
    elif results and not any(_is_interruption(span, tools) for span in before):
        author, origin = "unknown", f"beside the result of {use.tool or 'a tool'}"
    else:
        return spans
    return [Span(author, span.text, origin) if span.is_typed else span for span in spans]


def _is_interruption(span: Span, tools: Toolbox) -> bool:
    """Whether the client says here that the user stopped the agent, so that the user speaks next."""
    return span.author == "client" and span.text.startswith((*tools.markup.interruptions, *tools.clients.refusals))


def _text_spans(text: str, tools: Toolbox) -> list[Span]:
    """The spans of a text under the user's role, in order."""
    checkpoint, text = split_checkpoint(text)
    if checkpoint:
        # The caller gave fitted messages back as history.
        return [*_checkpoint_spans(checkpoint), *_text_spans(text, tools)]
    text = _COGC_BLOCK.sub("", text)
    if whole := _by_opening(text.strip(), tools):
        return [whole]
    return [span for span in _delimited(text, tools) if span.text]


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
        return Span("tool", text, "output", is_label="\n" not in text)
    if not text.startswith(clients.notices) and (label := _LABEL.match(first_line)):
        return Span("unknown", text, one_line(label[0].strip().rstrip(":")), is_label=text == label[0].strip())
    return None


def _delimited(text: str, tools: Toolbox) -> Iterator[Span]:
    """The plain text and the blocks that tags or a banner set apart from it.

    A block can forge its own closing tag. So text is not the user's until the last such tag has passed, and nothing
    after a banner is.
    """
    last_closing = {tag[1]: tag.start() for tag in _CLOSING_TAG.finditer(text)}
    start = position = doubtful_until = 0
    while found := _DELIMITER.search(text, position):
        position, tag, banner = found.end(), found["tag"], found["banner"] or found["marker"]
        is_closed = last_closing.get(tag, -1) >= position
        if not (banner or (tag and _opens_block(found, start, is_closed))):
            continue
        yield from _plain(text[start : found.start()], tools, is_doubtful=start < doubtful_until)
        if not is_closed:
            yield Span("unknown", text[found.start() :].strip(), one_line(banner or f"<{tag}>"))
            return
        closing = text.find(f"</{tag}>", position)
        if tools.tag_authors.get(tag) in ("tool", "agent"):
            closing = last_closing[tag]
        start = position = closing + len(f"</{tag}>")
        doubtful_until = max(doubtful_until, last_closing[tag])
        yield _tagged(tag, text[found.start() : start], tools)
    yield from _plain(text[start:], tools, is_doubtful=start < doubtful_until)


def _opens_block(tag: re.Match[str], text_start: int, is_closed: bool) -> bool:
    """Whether a tag is a program's markup, as against one that the user writes about, as in "why is <b>x</b> red?"."""
    text = tag.string
    before = text[max(text_start, tag.start() - 100) : tag.start()]
    starts_line = not before.rpartition("\n")[2].strip()
    if is_closed:
        return starts_line or _is_compound(tag["tag"])
    return starts_line and (_is_compound(tag["tag"]) or text.startswith("\n", tag.end()))


def _is_compound(tag: str) -> bool:
    """Clients name their tags in several words, and HTML does not."""
    return "-" in tag or "_" in tag


def _plain(text: str, tools: Toolbox, *, is_doubtful: bool) -> Iterator[Span]:
    """Text outside any block: the client's known notices that open it, and the rest."""
    text = text.strip()
    while text.startswith(tools.clients.notices):
        notice, _, text = text.partition("\n")
        text = text.lstrip()
        yield Span("client", notice)
    yield Span("unknown", text, "between tagged blocks") if is_doubtful else Span("user", text)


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
    """What tells one set of instructions from another, and is the same for two copies of one."""
    first_line = text.partition("\n")[0]
    return one_line(first_line if first_line.startswith("#") else tools.instructions_file(first_line) or first_line)


def _result_spans(result: Result, tools: Toolbox) -> list[Span]:
    """A result's own output, then the tagged blocks that ride at its end. Sets `result.output` and `result.author`."""
    use = result.use
    result.output, riders = _split_riders(result.text, tools)
    if (words := tools.refusal(result.output)) is not None:
        # A file or a web page could open with a refusal's words, so they count only where the client wrote the result.
        is_clients = use.action in ("write", "plan", "ask") or (result.failed and use.action != "other")
        if is_clients:
            result.author = "user"
            typed = "\n".join(span.text for span in _text_spans(words, tools) if span.is_typed)
            said = [Span("user", typed, f"refusing {use.tool}")] if typed else []
            return [Span("client", result.output.lstrip().removeprefix("Error: ")), *said, *riders]
        own = Span("unknown", result.output, f"the result of {use.tool or 'a tool'}")
    else:
        own = _output_span(result, tools)
    result.author = own.author
    return [own, *riders]


def _output_span(result: Result, tools: Toolbox) -> Span:
    use, text = result.use, result.output
    if result.failed or tools.is_failure(text) or tools.is_unchanged(text):
        return Span("tool", text, use.tool)
    if use.action == "ask":
        return Span("user", text, f"answering {use.tool}")
    if use.action == "delegate":
        return Span("agent", text, f"report from {use.tool}")
    if use.action == "skill":
        return Span("instructions", text, _skill_name(use))
    if use.file_shown and any(map(tools.instructions_file, use.read)):
        # A part of the file must not replace a copy of the whole.
        is_whole = len(use.options) == 1 and use.command in ("", f"cat {use.file_shown}")
        return Span("instructions", text, use.file_shown if is_whole else one_line(use.identity))
    return Span("tool", text, use.tool)


def _skill_name(use: Use) -> str:
    return one_line(str(use.argument("skill") or use.tool))


def _split_riders(text: str, tools: Toolbox) -> tuple[str, list[Span]]:
    """A result without the blocks that the client appended to it, and those blocks. The tool could have forged them."""
    riders: list[Span] = []
    end = len(text.rstrip())
    while text.endswith(">", 0, end) and (closing := _CLOSING_TAG.match(text, text.rfind("</", 0, end), end)):
        tag = closing[1]
        start = max(text.rfind(f"\n<{tag}{after}", 0, end) for after in "> ")
        if start < 0 or closing.end() < end or not _is_compound(tag) or tools.tag_authors.get(tag) == "tool":
            break
        rider = _tagged(tag, text[start + 1 : end], tools)
        if rider.author in ("user", "unknown"):
            rider = Span("unknown", rider.text, "at the end of a tool's result, where the tool could have written it")
        riders.append(rider)
        end = start
        while end and text[end - 1].isspace():
            end -= 1
    return (text[:end], riders[::-1]) if riders else (text, [])
