"""HTML in which every plain string is text, and the parts that all pages share."""

import html
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_WIDTH, _HEIGHT, _LEFT, _MARGIN = 1000, 260, 70, 24
# Control characters and lone surrogates have no place in HTML, so they are shown by their code.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
_LABEL_WIDTH, _PAUSE_STYLE = 44, "fill: var(--tint); opacity: .35"


class Markup(str):
    """A string that is already HTML."""


def tag(name: str, *children: str, **attributes: object) -> Markup:
    """An element. `name` may carry a class, as in `div.bar`."""
    name, _, style = name.partition(".")
    listed = {"class": style} | attributes if style else attributes
    opening = "".join(f' {key.replace("_", "-")}="{_escaped(str(value))}"' for key, value in listed.items())
    return Markup(f"<{name}{opening}>{''.join(c if isinstance(c, Markup) else _escaped(c) for c in children)}</{name}>")


def _escaped(text: str) -> str:
    return html.escape(_UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text))


def page(title: str, subtitle: str, *body: str) -> str:
    style = Markup(files(__package__).joinpath("page.css").read_text("utf-8"))
    head = Markup(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    )
    content = tag("body", tag("h1", title), tag("div.note", subtitle), *body)
    return "<!doctype html>\n" + tag(
        "html", tag("head", head, tag("title", title), tag("style", style)), content, lang="en"
    )


def figures(*shown: tuple[str, str, str]) -> Markup:
    """Headline figures, each as its value, its caption and a colour class or none."""
    return tag("div.figures", *(tag(f"div.{tint}", tag("b", value), caption) for value, caption, tint in shown))


def legend(entries: Iterable[tuple[str, str]]) -> Markup:
    return tag("p.legend", *(part for tint, name in entries for part in (tag(f"span.{tint}", tag("i"), name), " ")))


def table(rows: Sequence[Sequence[str]]) -> Markup:
    """The first row is the header."""
    return tag("table", *(tag("tr", *(tag("td" if n else "th", cell) for cell in row)) for n, row in enumerate(rows)))


def folded(summary: Sequence[str], text: Sequence[str], *, is_open: bool = False) -> Markup:
    # A browser drops the line end that opens a <pre>, so each gets one to lose.
    return tag("details", tag("summary", *summary), tag("pre", "\n", *text), **({"open": ""} if is_open else {}))


def chart(
    without: Sequence[float],
    with_cogc: Sequence[float],
    marks: Sequence[int],
    budget: int = 0,
    *,
    pauses: Mapping[int, str] | None = None,
    in_cents: bool = False,
) -> Markup:
    """Two curves by request, with a dot at each request in `marks` and a dashed line at the budget.

    `pauses` labels the pause before a request, and `in_cents` says that the values are money.
    """
    highest = max(*without, *with_cogc, budget, 1)
    step = _round_step(highest / 4)
    top, last = step * math.ceil(highest / step), max(1, len(without) - 1)

    def x(number: int) -> float:
        return round(_LEFT + (_WIDTH - _LEFT - _MARGIN) * number / last, 1)

    def y(value: float) -> float:
        return round(_HEIGHT - _MARGIN - (_HEIGHT - 2 * _MARGIN) * value / top, 1)

    parts = []
    for level in range(0, top + 1, step):
        parts.append(tag("line", x1=x(0), x2=x(last), y1=y(level), y2=y(level)))
        label = f"${level / 100:,.2f}" if in_cents else f"{level:,}"
        parts.append(tag("text", label, x=_LEFT - 8, y=y(level) + 4, text_anchor="end"))
    for number in range(0, len(without), _round_step(len(without) / 10)):
        parts.append(tag("text", str(number + 1), x=x(number), y=_HEIGHT - 6, text_anchor="middle"))
    free_from = 0.0
    for number, label in sorted((pauses or {}).items()):
        band = tag("rect", x=x(number) - 2, y=y(top), width=4, height=y(0) - y(top), style=_PAUSE_STYLE)
        # A label that would run into the one before it is left to the tooltip.
        text = tag("text", label, x=x(number), y=y(top) - 6, text_anchor="middle") if x(number) >= free_from else ""
        free_from = x(number) + _LABEL_WIDTH if text else free_from
        parts.append(tag("g.frame", tag("title", label), band, text))
    for tint, values in (("bad", [budget] * len(without) * bool(budget)), ("dropped", without), ("kept", with_cogc)):
        parts.append(tag(f"polyline.{tint}", points=" ".join(f"{x(n)},{y(value)}" for n, value in enumerate(values))))
    parts += [tag("circle.protected", cx=x(number), cy=y(with_cogc[number]), r=4) for number in marks]
    return tag("svg", *parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label="With and without cogc")


def _round_step(least: float) -> int:
    """The smallest of 1, 2, 5, 10, 20 and so on that is at least this."""
    power = 10 ** max(0, math.floor(math.log10(max(least, 1))))
    return int(next(step * power for step in (1, 2, 5, 10) if step * power >= least))
