import json
from typing import Any

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogc.errors import InputError
from cogc.inputs.json_yaml import parse_document
from cogc.settings import Limits


class Shape(msgspec.Struct):
    ids: tuple[str, ...]
    budget: int | None
    verified: bool
    extra: dict[str, Any]


def parse(text, place="request"):
    return parse_document(text, place, Limits(), Shape)


def test_yaml_text_keeps_its_spelling_and_other_values_get_their_types():
    text = "ids: [no, 1.10, 2024-01-02, 007, 0x1F, 12:30, True]\r\nbudget: 1200\r\nverified: yes\r\n"
    assert parse(text + "extra: {a: no, b: 007, c: 1.5, d: true, e: , 1: '2'}\r\n") == {
        "ids": ["no", "1.10", "2024-01-02", "007", "0x1F", "12:30", "True"],
        "budget": 1200,
        "verified": True,
        "extra": {"a": "no", "b": "007", "c": 1.5, "d": True, "e": None, "1": "2"},
    }


def test_a_json_number_where_text_belongs_keeps_its_spelling():
    assert parse('{"ids": [1.10, 7], "extra": {"n": 1.10}}') == {"ids": ["1.10", "7"], "extra": {"n": 1.1}}


@given(st.recursive(st.text() | st.integers() | st.none(), lambda v: st.lists(v) | st.dictionaries(st.text(), v)))
def test_json_is_read_as_json_does(value):
    assert parse_document(json.dumps(value), "a.json", Limits()) == value


@pytest.mark.parametrize("text", ['```json\r\n{"budget": 5}\r\n```\r\n', "\n```\nbudget: 5\n```"])
def test_a_markdown_fence_around_it_is_passed_over(text):
    assert parse(text) == {"budget": 5}


def test_yaml_anchors_and_merges_work():
    assert parse("---\na: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}\n---\n")["b"] == {"x": 1, "y": 3}


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1,\n "b": {"a": 2},\n "\\u0061": 3}', "line 3, column 2: the key .* is repeated"),
        ("a: 1\nb:\n  c: 1\n  c: 2\n", 'line 4, column 3: the key "c" is repeated'),
        ('{"a": 1,\n', "line .*column"),
        ('{"a": "' + '\\"' * 200_000, "column 7: Unterminated"),
        ('{"a": 1,\n}', "trailing comma"),
        ('{\n// why\n"a": 1}', "line 2, column 1: JSON has no comments"),
        ("[" * 100_000, "over 200 deep.*limits.json_depth"),
        ("a: " + "[" * 300 + "]" * 300, "over 200 deep.*limits.json_depth"),
        (BOMB, "aliases expand"),
        ("a: &a [*a]", "names no anchor"),
        ("a: 1\n---\nb: 2\n", "line 3, column 1: a second document"),
        ("a: !important keep this\n", "put the text in quotes"),
        ("a:\n\tb: 1\n", "line 2.*indent with spaces"),
        ("a: \x1b[0m\n", "use JSON"),
        (" \n", "is empty"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_what_is_ambiguous_or_past_a_limit_is_refused_with_its_place(text, message):
    with pytest.raises(InputError, match=f"^request.*{message}"):
        parse(text)


@pytest.mark.parametrize("place", ["a.json", "a.yaml"])
def test_the_deepest_nesting_allowed_is_read(place):
    assert parse("[" * 200 + "]" * 200, place) == json.loads("[" * 200 + "]" * 200)
