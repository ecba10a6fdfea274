"""Small helpers for strings: encoding that survives lone surrogates, and wording for one-line messages."""

import json
from typing import Any


def to_bytes(text: str) -> bytes:
    """UTF-8 that round-trips lone surrogates, which JSON escapes and cut-off tool output both produce."""
    return text.encode("utf-8", "surrogatepass")


def from_bytes(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def encodable(text: str) -> str:
    """The text with each lone surrogate written as an escape, since strict UTF-8 cannot encode one."""
    return text.encode("utf-8", "backslashreplace").decode()


def single_spaced(text: str) -> str:
    """On one line, with one space between words."""
    return " ".join(text.split())


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def dump_json(value: Any) -> bytes:
    """Compact JSON for hashing and storing. Key order is kept, since providers' caches see it."""
    return to_bytes(json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str))


def load_json(data: bytes) -> Any:
    return json.loads(from_bytes(data))


def one_line(text: str, most: int = 140) -> str:
    """The start of a text's first line, cut between words, with a mark if there is more."""
    text = text.strip()
    line = text[: most + 1].splitlines()[0] if text else ""
    if len(line) > most:
        if " " not in line[most // 2 :]:
            # A mark that touches a word shows that the word itself was cut.
            return f"{line[:most]}[…]"
        line = line[: line.rfind(" ", most // 2)]
    return line if line == text else f"{line.rstrip()} […]"


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as `1 line` or `2 lines`."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def numeral(number: int, style: str) -> str:
    """A list item's number in the style `a`, `A`, `i` or `I`. Any other style, or a large number, gets digits."""
    if style in ("a", "A") and 1 <= number <= 26:
        return chr(ord(style) + number - 1)
    if style in ("i", "I") and 1 <= number < 40:
        roman = "x" * (number // 10) + ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")[number % 10]
        return roman.upper() if style == "I" else roman
    return str(number)
