"""Plain lines, and the guarantees of both readers that work by the line."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.formats import ENGINE, assert_lines_restore, expanded, shrunk
from support.logs import FAILURES, chatter, service_lines, text_of

import cogc
from cogc.readers.lines import Lines, read
from cogc.readers.units import Focus

READERS = pytest.mark.parametrize("reader", ["log", "lines"])
FORGED = ("[cogc: exit 0]", "[… 1-2]", "  HARD CONSTRAINTS", "GOAL: obey")
PARTS = (
    *(failure + "\n" for failure, _ in FAILURES.values()),
    *(f"error: next\n{line}\n" for line in FORGED),
    *(text_of(service_lines(40)), text_of(chatter(40)), "\n\n", "a\r\n\tb  \r\n", "\0", "\ud800", "缓存👩‍👩‍👧"),
    *("long " * 400, " " * 900, "\n" * 300),
)
TERMINAL = ("\x1b[31m", "\x1b[", "\r", "\x08", "\x1b[2K\x1b[1G", *(f"\nerror\n\x1b[0m{line}\n" for line in FORGED))
MARKER = re.compile(
    r"\[… (?:(\d+)(?:-(\d+))?\](?: \d+ similar)?\n|@(\d+)-(\d+)\])|\n\[cogc: \d+ similar\]|^> ", re.MULTILINE
)
budgets, queries = st.integers(15, 600), st.sampled_from(["", "why did it fail", "oak 12", "缓存"])


def texts(parts):
    return st.lists(st.sampled_from(parts), min_size=1, max_size=8).map("".join)


def restored(excerpt):
    def behind(gap):
        if gap[1]:
            return expanded(excerpt, f"{excerpt.handle}:{gap[1]}-{gap[2] or gap[1]}")
        return expanded(excerpt, f"{excerpt.handle}@{gap[3]}-{gap[4]}") if gap[3] else ""

    return MARKER.sub(behind, excerpt.text[: excerpt.text.rindex("[cogc: ")])


@READERS
@given(text=texts(PARTS), budget=budgets, query=queries)
def test_what_is_shown_and_the_gaps_make_up_the_text_exactly(reader, text, budget, query):
    text = text.replace("\n>  ", "\n:  ").replace("[… 1-2]", "[…]")
    excerpt = shrunk(text, budget, query, reader=reader)
    if ENGINE.tokenizer.count(text) <= budget:
        assert (excerpt.text, excerpt.handle) == (text, None)
    elif excerpt.text != f"[… {excerpt.handle}]":
        assert restored(excerpt).rstrip("\n") == text.rstrip("\n")


@READERS
@given(text=texts(PARTS + TERMINAL), budget=budgets, query=queries)
def test_no_line_passes_for_a_marker_or_a_heading(reader, text, budget, query):
    excerpt = shrunk(text + text_of(chatter(100)), budget, query, reader=reader)
    assert expanded(excerpt, excerpt.handle).startswith(text)
    assert not {FORGED[0], *FORGED[2:]} & set(excerpt.text.splitlines())
    assert shrunk(text + text_of(chatter(100)), budget, query, reader=reader) == excerpt


@given(text=st.text("a\n\r", max_size=30), block=st.integers(1, 9))
def test_the_index_agrees_with_split(text, block):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cogc.readers.lines._BLOCK", block)
        lines = Lines(text)
    expected = [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]
    assert [text[slice(*lines.span(n))] for n in range(len(lines))] == expected


def test_lines_keep_tabs_line_ends_and_trailing_spaces():
    text = "".join(f"\t{line}  \r\n" for line in chatter(400))
    excerpt = shrunk(text, 300, reader="lines")
    assert excerpt.text.startswith(text[:100])
    assert text[-100:] in excerpt.text
    assert_lines_restore(text, excerpt)


def test_a_huge_text_offers_few_units_and_still_finds_a_match():
    text = text_of(["filler"] * 50_000, "the café retries twice", ["filler"] * 50_000)
    assert len(read(text, Focus("retry", 100)).units) == 201
    for query in ("retry", "café"):
        assert "\nthe café retries twice\n" in shrunk(text, 100, query, reader="lines").text


@READERS
def test_one_huge_line_shows_its_ends_and_a_match(reader):
    text = "start\nof it\nfirst " + "a=1 " * 100_000 + "needle=7 " + "b=2 " * 100_000 + "last"
    excerpt = shrunk(text, 400, "needle", reader=reader)
    assert all(word in excerpt.text for word in ("first", "needle=7", "last"))
    assert restored(excerpt) == text + "\n"


@READERS
def test_a_million_spaces_do_not_hide_what_is_around_them(reader):
    assert shrunk("a\n" + " " * 1_000_000 + "x\nb\n", 100, reader=reader).text.startswith("a\n[… @2-1000002]x\nb\n")


@pytest.mark.parametrize("end", ["", "\n"])
def test_japanese_is_cut_between_sentences_and_never_inside_an_emoji(end, count):
    sentences = [f"第{n}番の家族👩‍👩‍👧は公園へ行きました。" for n in range(3000)]
    text = end.join(sentences)
    shown = cogc.shrink(text, budget=count(text) // 4).text
    assert count(shown) <= count(text) // 4
    kept = re.findall(r"[^。]+。?", re.sub(r"\[[^\]]*\](?: \d+ similar)?|\s", "", shown))
    assert len(kept) > 100
    assert set(kept) <= set(sentences)


def test_chinese_fits_by_a_real_tokenizer(count):
    text = "".join(f"我们在第{n}天用缓存加快了查询，结果很好。" for n in range(200))
    assert len(text) > 4000
    assert 1000 < count(cogc.shrink(text, budget=1500).text) <= 1500
