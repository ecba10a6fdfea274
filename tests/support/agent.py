"""A scripted agent that builds its history in any of the three wire formats, and checks each request that it sends."""

import json

from support.wire import extends, signature, validate

FORMATS = ("chat", "responses", "anthropic")
SYSTEM = "You are a careful engineer."
_FILLER = "harbour lantern meadow copper violin orchard glacier saddle thimble walnut ember quarry".split()  # noqa: SIM905


def prose(seed, sentences=6):
    """Sentences that state no rule and hold no exact value."""
    words = [_FILLER[(seed * 7 + n * n + n // 5) % len(_FILLER)] for n in range(sentences * 5)]
    return " ".join(f"The {' '.join(words[n : n + 5])} was there." for n in range(0, len(words), 5))


def log(seed, lines=80):
    return "\n".join(
        f"12:{n // 60:02}:{n % 60:02} worker-{n % 7} finished job {seed * 1000 + n} in {n} ms" for n in range(lines)
    )


def text_of(messages):
    """Every string in some messages."""
    if isinstance(messages, dict):
        return text_of([value for key, value in messages.items() if key not in ("role", "type")])
    return "\n".join(map(text_of, messages)) if isinstance(messages, list) else str(messages or "")


class Agent:
    """Sends its history before each reply, unless it has no conversation. Call ids are reused, as in real runs."""

    def __init__(self, conversation=None, format="chat", *, thinking=False):
        self.conversation, self.format, self.thinking = conversation, format, thinking
        self.system = None if format == "chat" else SYSTEM
        self.history = [{"role": "system", "content": SYSTEM}] if format == "chat" else []
        self.sent = []

    @property
    def checkpoints(self):
        return sum(fitted.checkpoint for fitted in self.sent)

    def send(self, **options):
        """Fit the history, and check that the request is valid and only adds to the last one, checkpoints apart."""
        before = repr(self.history)
        fitted = self.conversation.fit(self.history, system=self.system, **options)
        assert repr(self.history) == before
        validate(self.format, fitted.messages, **({"system": self.system} if self.format == "anthropic" else {}))
        assert fitted.checkpoint or not self.sent or extends(fitted.messages, self.sent[-1].messages)
        self.sent.append(fitted)
        return fitted

    def user(self, text):
        self.history.append({"role": "user", "content": [self._text(text, "input")] if self.format != "chat" else text})
        return self

    def reply(self, text):
        return self._assistant(text, [])

    def call(self, name, arguments, result, *, say=""):
        return self.calls([(name, arguments, result)], say=say)

    def calls(self, calls, *, say=""):
        self._assistant(say, [(f"call_{n}", name, arguments) for n, (name, arguments, _) in enumerate(calls)])
        results = [(f"call_{n}", result) for n, (_, _, result) in enumerate(calls)]
        if self.format == "chat":
            self.history += [{"role": "tool", "tool_call_id": id, "content": text} for id, text in results]
        elif self.format == "responses":
            self.history += [{"type": "function_call_output", "call_id": id, "output": text} for id, text in results]
        else:
            blocks = [{"type": "tool_result", "tool_use_id": id, "content": text} for id, text in results]
            self.history.append({"role": "user", "content": blocks})
        return self

    def work(self, rounds, lines=12):
        for _ in range(rounds):
            self.call("shell", {"command": f"jobs --batch {len(self.history)}"}, log(len(self.history), lines))
        return self

    def chat(self, rounds):
        for _ in range(rounds):
            self.user(prose(len(self.history), 1)).reply(prose(len(self.history)))
        return self

    def _assistant(self, text, calls):
        request = self.send().messages if self.conversation else self.history
        if self.format == "chat":
            made = [
                {"id": id, "type": "function", "function": {"name": n, "arguments": json.dumps(a)}}
                for id, n, a in calls
            ]
            self.history.append({"role": "assistant", "content": text or None} | ({"tool_calls": made} if made else {}))
        elif self.format == "responses":
            reasoning = {
                "type": "reasoning",
                "id": f"rs_{len(self.history)}",
                "summary": [],
                "encrypted_content": "gAAA",
            }
            said = {
                "type": "message",
                "role": "assistant",
                "phase": "commentary",
                "content": [self._text(text, "output")],
            }
            self.history += [reasoning] * self.thinking + [said] * bool(text)
            self.history += [
                {"type": "function_call", "call_id": id, "name": n, "arguments": json.dumps(a)} for id, n, a in calls
            ]
        else:
            thought = {"type": "thinking", "thinking": "Let me see.", "signature": signature(request, self.system)}
            made = [{"type": "tool_use", "id": id, "name": name, "input": arguments} for id, name, arguments in calls]
            blocks = [thought] * self.thinking + [self._text(text, "output")] * bool(text) + made
            self.history.append({"role": "assistant", "content": blocks})
        return self

    def _text(self, text, side):
        return {"type": f"{side}_text" if self.format == "responses" else "text", "text": text}
