import json

from cogc.text.json_spans import records


def quoted(text, longest, start=0):
    return [text[a:b] for a, b in records(text, start, len(text), longest)]


def test_a_long_value_is_quoted_as_its_records():
    items = [{"id": n, "name": f"item {n}"} for n in range(9)]
    pieces = quoted("got " + json.dumps({"total": 9, "page": 1, "items": items}), 60, start=4)
    assert pieces[:2] == ['"total": 9, "page": 1', '"items": [{"id": 0, "name": "item 0"}']
    assert [json.loads(piece) for piece in pieces[2:]] == items[1:]


def test_short_or_malformed_json_is_one_span():
    for text in ('{"a": 1}', '{"a": ' + "oops " * 30):
        assert quoted(text, 60) == [text]
