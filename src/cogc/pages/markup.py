"""Builds HTML, escaping every string that is not `Markup`, and holds the parts that all pages share."""

import html
import re
from collections.abc import Iterable, Sequence
from importlib.resources import files

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
# Control characters and lone surrogates have no place in HTML, so they are shown by their code.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")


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


def page(title: str, subtitle: str, *body: str, refresh_seconds: int | None = None) -> str:
    style = Markup(files(__package__).joinpath("page.css").read_text("utf-8"))
    head = Markup(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    )
    refresh = Markup(f'<meta http-equiv="refresh" content="{refresh_seconds}">' if refresh_seconds else "")
    content = tag("body", tag("h1", title), tag("div.note", subtitle), *body)
    return "<!doctype html>\n" + tag(
        "html", tag("head", head, refresh, tag("title", title), tag("style", style)), content, lang="en"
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
    # A browser drops a newline at the start of a <pre>, so one is added to keep the text's own.
    return tag("details", tag("summary", *summary), tag("pre", "\n", *text), **({"open": ""} if is_open else {}))
