"""A cell's value as its Excel number format shows it. Dates are not formatted here."""

import operator
import re
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache

from cogc.inputs.office_documents.parts import not_read

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|E[+-][0#]+|/[?#\d]+|.', re.IGNORECASE | re.DOTALL)
# Matches the General, text, scientific and fraction formats. With these, a number is written to 15 digits.
_IN_FULL = re.compile(r"General|@|E[+-]|/[?#\d]", re.IGNORECASE)
_CONDITION = re.compile(r"\[([<>=]+)(-?[\d.]+)\]")
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne}
_DIGITS = ("0", "#", "?")


def formatted_text(text: str, number_format: str) -> str:
    """Format a text cell. Only the format's last section applies, and only if it has an `@`, as in `"ID-"@`."""
    tokens = _sections(number_format)[-1]
    return "".join(text if token == "@" else _literal(token) for token in tokens) if "@" in tokens else text


def formatted_number(value: float, number_format: str) -> str:
    """A number in its format. The sign is shown even where the format gives it by colour alone."""
    sections = _sections(number_format)
    try:
        # Excel keeps 15 digits. Any more are the noise of binary fractions.
        size = Decimal(f"{abs(value):.15g}")
        text = _written(size, _section_for(value, sections))
        unsigned = (_written(size, _section_for(other, sections)) for other in (-value, 0))
        lacks_sign = value < 0 and text.strip("0.") and text in unsigned
    except (LookupError, ValueError, ArithmeticError):
        return f"{value:.15g} {not_read('number format')}"
    return f"-{text}" if lacks_sign else text


@lru_cache
def _sections(number_format: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _section_for(value: float, sections: list[list[str]]) -> list[str]:
    """Unless they state conditions of their own, the sections are for positive numbers, negative ones and zero."""
    numeric = [tokens for tokens in sections[:3] if "@" not in tokens] or sections
    defaults = (value >= 0 if len(numeric) == 2 else value > 0, value < 0)
    for tokens, applies in zip(numeric[:-1], defaults, strict=False):
        stated = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
        if _TESTS[stated[1]](value, float(stated[2])) if stated else applies:
            return tokens
    return numeric[-1]


def _literal(token: str) -> str:
    """What a token prints. Padding, colours and conditions print nothing, and `[$€-407]` prints its currency."""
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if token[0] in "_*[":
        return ""
    return token[1:] if token[0] == "\\" else token.strip('"')


def _written(number: Decimal, tokens: list[str]) -> str:
    number *= 100 ** tokens.count("%")
    parts = list(map(_literal, tokens))
    if places := [at for at, token in enumerate(tokens) if token in _DIGITS or _IN_FULL.match(token)]:
        first, stop = places[0], places[-1] + 1
        if any(map(_IN_FULL.match, tokens)):
            parts[first:stop] = [f"{float(number):.15g}"]
        else:
            first = first - 1 if tokens[first - 1 : first] == ["."] else first
            while tokens[stop : stop + 1] == [","]:
                stop += 1
            parts[first:stop] = _digits(number, tokens[first:stop])
    return "".join(parts).strip()


def _digits(number: Decimal, tokens: list[str]) -> list[str]:
    """A number's digits written into placeholders, which may have literals between them, as in `(###) ###-####`."""
    point = tokens.index(".") if "." in tokens else len(tokens)
    whole = [at for at in range(point) if tokens[at] in _DIGITS]
    decimals = [at for at in range(point, len(tokens)) if tokens[at] in _DIGITS]
    # A comma between placeholders groups thousands, and one after them divides by a thousand.
    commas = [at for at, token in enumerate(tokens) if token == ","]
    scaling = [at for at in commas if not whole or at > whole[-1]]
    rounded = (number / 1000 ** len(scaling)).scaleb(len(decimals)).to_integral_value(ROUND_HALF_UP)
    integer, fraction = divmod(int(rounded), 10 ** len(decimals))
    # Pad with zeros from the format's first `0` before the decimal point to its last `0` after it.
    left = str(integer or "").zfill(len("".join(tokens[at] for at in whole).lstrip("#?")))
    least_decimals = len("".join(tokens[at] for at in decimals).rstrip("#?"))
    right = str(fraction).zfill(len(decimals)).rstrip("0").ljust(least_decimals, "0")
    parts = ["" if token in (*_DIGITS, ",") else _literal(token) for token in tokens]
    for at, digit in zip(decimals, right, strict=False):
        parts[at] = digit
    for place, digit in enumerate(reversed(left)):
        # The first placeholder takes all the digits that are left over.
        at = whole[max(0, len(whole) - 1 - place)] if whole else point
        parts[at] = digit + ("," if commas != scaling and place and not place % 3 else "") + parts[at]
    return parts
