import re

import pytest
from support.logs import GAP, WORDS, service_lines, text_of

import cogc
from cogc.compiler.expand import expand_original
from cogc.compiler.handles import Original, name_only
from cogc.compiler.sources import Source
from cogc.errors import BudgetError, UnknownHandleError

LINES = service_lines(300)
LOG = text_of(LINES)
MORE = re.compile(r"\[cogc: more with expand (\S+)\]\Z")
MANY = Original(tuple(Source(f"{word}:1", f"The {word} is a tree. " * 80) for word in WORDS))


def pages(original, handle, engine, budget):
    while handle:
        page = expand_original(original, handle, engine, budget=budget)
        assert engine.tokenizer.count(page) <= budget
        handle = more[1] if (more := MORE.search(page)) else None
        # A page that ends inside a line puts a line end of its own before the marker.
        yield page[: more.start() - ("@" in handle)] if more else page


def test_each_gap_expands_to_exactly_its_lines(store):
    result = cogc.shrink(LOG, budget=120, store=store)
    gaps = list(GAP.finditer(result.text))
    assert gaps
    for first, last in (map(int, gap.groups()) for gap in gaps):
        assert cogc.expand(f"{result.handle}:{first}-{last}") == text_of(LINES[first - 1 : last])


@pytest.mark.parametrize(
    "text",
    [LOG, LOG.replace("\n", "\r\n").rstrip(), "家族👩‍👩‍👧は公園へ " * 300, f"a\n{'word ' * 900}\nb\n"],
    ids=range(4),
)
def test_pages_add_up_to_the_original(text, engine):
    original = Original.of(text)
    found = list(pages(original, name_only(original), engine, 400))
    assert len(found) > 2
    assert "".join(found) == text
    assert not any(page.startswith("\u200d") or page.endswith("\u200d") for page in found)


@pytest.mark.parametrize(
    ("suffix", "wanted"), [(":10-60", text_of(LINES[9:60])), ("@5-2000", LOG[5:2000])], ids=range(2)
)
def test_pages_of_a_range_stop_at_its_end(suffix, wanted, engine):
    original = Original.of(LOG)
    assert "".join(pages(original, name_only(original) + suffix, engine, 200)) == wanted


def test_a_search_shows_the_match_under_the_same_handle(count):
    result = cogc.shrink(LOG, budget=100)
    assert LINES[170] not in result.text
    found = result.expand(query="block 171", budget=150)
    assert LINES[170] in found
    assert result.handle in found
    assert count(found) <= 150


@pytest.mark.parametrize("query", ["redis", "缓存"])
def test_a_search_finds_words_in_chinese_text(query):
    result = cogc.shrink(text_of(LINES, "我们用redis做缓存", LINES), budget=30)
    assert "\n我们用redis做缓存\n" in result.expand(query=query, budget=100)


def test_several_sources_are_listed_searched_and_read(engine):
    name = name_only(MANY)
    listing = "".join(pages(MANY, name, engine, 150))
    assert [line.split()[0] for line in listing.splitlines()] == [f"{name}/{word}:1" for word in WORDS]
    assert expand_original(MANY, f"{name}/oak:1", engine) == MANY.sources[8].text
    found = expand_original(MANY, name, engine, query="oak", budget=150)
    assert found.startswith("[oak:1] The oak is a tree.")
    assert engine.tokenizer.count(found) <= 150
    assert expand_original(MANY, name, engine, query="palm") == f"[cogc: nothing in {name} matches]"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"handle": "0badc0de"}, UnknownHandleError, "0badc0de is not one of this result's"),
        ({"handle": "the log"}, UnknownHandleError, "is not a handle"),
        ({"lines": "301-400"}, cogc.InputError, "lines 301-400 are not within 1-300"),
        ({"lines": "9-3"}, cogc.InputError, "lines 9-3"),
        ({"lines": "ten"}, cogc.InputError, "write it as 10-40"),
        ({"lines": "1-9", "query": "block"}, cogc.InputError, "a query or a range"),
        ({"budget": 5}, BudgetError, "give at least 50"),
    ],
)
def test_a_wrong_request_says_what_to_change(options, error, message):
    with pytest.raises(error, match=message):
        cogc.shrink(LOG, budget=100).expand(**options)


def test_a_mistyped_id_is_answered_with_the_nearest(engine):
    original = Original(tuple(Source(name, name) for name in [*WORDS, "src/shop/till.py"]))
    with pytest.raises(UnknownHandleError, match=r"its ids include: src/shop/till\.py$"):
        expand_original(original, f"{name_only(original)}/shop/till.py", engine)
