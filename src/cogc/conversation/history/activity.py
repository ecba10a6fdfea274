"""The record of an agent's tool calls and their results, which `economy`, checkpoints and the state all read."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from cogc.conversation.history.messages import Message
from cogc.conversation.history.steps import Step, continued, read_output, read_step
from cogc.conversation.history.tools import Toolbox, Use
from cogc.text.paths import is_absolute


class Activity:
    """The record of a history's steps. It grows with the history, so that each message is read once.

    A round is one turn of the assistant together with its results. Rounds are counted from 1.

    Attributes:
        steps: Each call with its result, in the order of the results.
        trails: For each file, the steps that read, wrote or removed it, including those that failed.
        latest: For each `Use.identity`, the last step that gave a real answer. It supersedes the earlier ones.
        todos: The to-do list: each entry's text and status, by its id or else its text.
        plan: The step in which the user last approved a plan.
        plan_mode: The index of the message that last showed plan mode to be on, or None if it is off.
        rounds: For each message, the round that it belongs to.
        requests: For each message that the user typed, the round that came before it.
        named: For each file name, the last round in which the user, the assistant or a plan named it.
    """

    def __init__(self, tools: Toolbox) -> None:
        self._tools = tools
        self.steps: list[Step] = []
        self.trails: defaultdict[str, list[Step]] = defaultdict(list)
        self.latest: dict[str, Step] = {}
        self.todos: dict[str, tuple[str, str]] = {}
        self.plan: Step | None = None
        self.plan_mode: int | None = None
        self.rounds: list[int] = []
        self.requests: list[int] = []
        self.named: dict[str, int] = {}
        # The commands that are still running, by the id under which their output is collected.
        self._jobs: dict[str, Step] = {}

    @property
    def round(self) -> int:
        return self.rounds[-1] if self.rounds else 0

    def follow(self, messages: Sequence[Message]) -> None:
        """Read the messages that were added since the last call."""
        for index in range(len(self.rounds), len(messages)):
            message = messages[index]
            starts_round = message.role == "assistant" and (index == 0 or messages[index - 1].role != "assistant")
            self.rounds.append(self.round + 1 if starts_round else self.round)
            if message.own_words:
                self.requests.append(self.round)
            self.named.update(dict.fromkeys(_names(message), self.round))
            for step in self._steps(messages, index):
                self._add(step)
            for span in message.spans:
                if span.author == "unknown" and (is_on := self._tools.plan_mode(span.text)) is not None:
                    self.plan_mode = index if is_on else None

    def _steps(self, messages: Sequence[Message], index: int) -> Iterator[Step]:
        """The steps whose results are in a message. A call that polls a running command counts as that command."""
        message = messages[index]
        for place, part in enumerate(message.parts):
            if part.kind == "result":
                step = read_step(part, index, self._tools, place)
                started = self._jobs.get(str(step.use.argument("job"))) if self._jobs else None
                yield continued(started, step, part, self._tools) if started else step
            elif message.role == "user" and message.is_output(place):
                yield read_output(messages, index, place, self._tools)

    def _add(self, step: Step) -> None:
        use = step.use
        self.steps.append(step)
        for path in dict.fromkeys((*use.read, *use.written, *map(self.known_path, use.removed))):
            self.trails[path].append(step)
        if not (use.file_shown and (step.failed or self._tools.is_unchanged(step.output))):
            self.latest[step.identity] = step
        if step.job:
            self._jobs[step.job] = step
        if use.action == "todo" and not step.failed:
            self.todos = _updated_todos(self.todos, step)
        if use.action == "plan" and not step.failed:
            self.plan, self.plan_mode = step, None
        elif use.starts_plan_mode and not step.failed:
            self.plan_mode = step.index
        elif not all(path.endswith(".md") for path in step.edited):
            # In plan mode an agent may write its plan but no code, so any other edit shows that the mode is off.
            self.plan_mode = None

    def known_path(self, path: str) -> str:
        """The one known absolute path that ends in this relative one. If there is no such single path, the path."""
        same = [known for known in self.trails if is_absolute(known) and known.endswith(f"/{path.removeprefix('./')}")]
        return same[0] if len(same) == 1 and path not in self.trails else path


def _names(message: Message) -> Iterator[str]:
    """The words that could be a file's name, in what the user typed or the assistant said and planned."""
    plans = [call.text for call in message.calls if call.use.action in ("plan", "todo")]
    said = "\n".join([message.prose, *plans]) if message.role == "assistant" else message.own_words
    return (word.rstrip(".") for word in re.findall(r"[\w.@+-]++", said) if "." in word[:-1] or word.endswith("file"))


def _updated_todos(todos: Mapping[str, tuple[str, str]], step: Step) -> dict[str, tuple[str, str]]:
    """The to-do list after a step: the text and status of each entry, by its id or else its text.

    A call writes the whole list, adds one entry whose id its result gives, or changes the entry with an id.
    """
    use, found = step.use, dict(todos)
    if isinstance(listed := use.argument("todos"), list):
        entries = [Use(arguments=each) for each in listed if isinstance(each, dict)]
        named = [(str(each.argument("todo") or ""), str(each.arguments.get("status", "pending"))) for each in entries]
        found = {text: (text, status) for text, status in named}
    elif number := use.argument("todo_id") or next(iter(re.findall(r"#(\w+)", step.output[:100])), ""):
        text, status = found.get(f"#{number}", ("", "pending"))
        found[f"#{number}"] = str(use.argument("todo") or text), str(use.arguments.get("status", status))
    return {key: entry for key, entry in found.items() if entry[0] and entry[1] not in ("cancelled", "deleted")}
