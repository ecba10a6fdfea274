import contextlib
import json

import pytest
from support.formats import assert_lines_restore, expanded, json_document, json_log, load, orders, restored_json, shrunk

import cogc


def restored(text, budget, query=""):
    """The parsed excerpt, once its gaps are known to hold exactly what it lacks."""
    excerpt = shrunk(text, budget, query)
    assert restored_json(load(excerpt.text), excerpt) == load(text)
    return json.loads(excerpt.text)


def records(shown):
    return [each for each in shown if isinstance(each, dict)]


def test_minifying_alone_keeps_everything():
    text = json_document(12)
    assert shrunk(text, 400).text == json.dumps(json.loads(text), separators=(",", ":"))


def test_keeps_the_first_the_last_the_error_and_the_outlier():
    shown = restored(json_document(), 300)
    assert {1000, 1100, 1150, 1299} <= {order["id"] for order in records(shown["orders"])}
    assert (shown["total"], shown["next"]) == (300, None)


@pytest.mark.parametrize(("query", "wanted"), [("order 1217", 1217), ("the status of id 1005?", 1005)])
def test_keeps_the_record_that_the_query_names(query, wanted):
    assert wanted in {order["id"] for order in records(restored(json_document(), 170, query)["orders"])}


def test_a_word_that_every_record_has_does_not_hide_the_error():
    assert 1100 in {order["id"] for order in records(restored(json_document(), 300, "status")["orders"])}


def test_values_keep_their_spelling():
    odd = '{"a": 9007199254740993, "b": 1.10, "c": 1e-7, "d": "00420", "e": null}, {"a": 1, "e": ""}, {"a": 2}'
    text = f"[{odd}, {json.dumps(orders())[1:]}"
    restored(text, 400)
    assert odd.replace(" ", "") in shrunk(text, 400).text


def test_a_number_of_thousands_of_digits_is_no_error():
    restored(f'{{"n": {"7" * 5000}, "m": 1}}', 100)


def test_a_gap_in_an_array_gives_its_count_and_a_working_handle():
    shown = restored(json.dumps({"total": 200, "ids": [f"ticket-{n:04}" for n in range(200)]}), 200)
    assert shown["total"] == 200
    assert any(each.startswith("[… ") for each in shown["ids"])


def test_one_line_of_a_megabyte():
    text = json.dumps({"data": {"orders": orders(12_000)}})
    assert len(text) > 1_000_000
    assert "failed" in {order["status"] for order in records(restored(text, 500)["data"]["orders"])}


def test_a_record_too_large_to_keep_whole_keeps_its_name():
    text = json.dumps([{"notes": ["plain"] * 300, "name": f"host{n}", "zone": f"zone{n * 11}"} for n in range(40)])
    assert {"name": "host7", "zone": "zone77"}.items() <= next(
        each for each in records(restored(text, 200, "zone77")) if each.get("zone") == "zone77"
    ).items()


def test_a_huge_string_shows_its_telling_lines():
    lines = [f"compiled unit number {n} of the project without any trouble" for n in range(3000)]
    lines[1700] = 'error: the linker cannot find "libfern" in C:\\new'
    shown = restored(json.dumps({"exit": 1, "output": "\n".join(lines)}), 300)
    assert lines[1700] in shown["output"]


@pytest.mark.parametrize("content", ["QUJD" * 9000, "👩‍👩‍👧" * 2000, "\\" * 9000, "缓存" * 9000])
@pytest.mark.parametrize("escaped", [True, False])
def test_a_string_is_never_cut_inside_a_character(content, escaped):
    shown = restored(json.dumps({"blob": content}, ensure_ascii=escaped), 900)["blob"]
    assert "\u200d[" not in shown and "]\u200d" not in shown
    assert shown.startswith(content[:8])


def test_chinese_is_shown_as_characters():
    text = json.dumps([{"id": n, "city": "杭州", "path": "C:\\users"} for n in range(200)])
    restored(text, 200)
    assert '"city":"杭州"' in shrunk(text, 200).text


def test_a_log_of_json_lines_keeps_errors_and_rare_records():
    text = json_log()
    excerpt = shrunk(text, 250)
    shown = [json.loads(line) for line in excerpt.text.split("\n")]
    assert {"disk quota reached", "leader changed"} <= {each["msg"] for each in records(shown)}
    again = []
    for each in shown[:-1]:
        gap = [] if isinstance(each, dict) else expanded(excerpt, each.split()[-1][:-1]).splitlines()
        again += [json.loads(line) for line in gap] or [each]
    assert again == [json.loads(line) for line in text.splitlines()]


def test_a_cut_record_among_lines_costs_only_itself():
    lines = json_log().splitlines()
    lines[99] = lines[99][:30]
    assert '"msg":"disk quota reached"' in shrunk("\n".join(lines), 250).text


def test_what_a_tool_says_around_the_json_is_kept():
    shown = shrunk(f"HTTP/1.1 207 Multi-Status\n\n{json_document()}\n", 300).text.split("\n")
    assert shown[0] == "HTTP/1.1 207 Multi-Status"
    assert json.loads(shown[1])["total"] == 300


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("short", range(0, 130, 7))
def test_a_document_that_was_cut_short_keeps_whole_records_and_says_so(indent, short):
    text = json.dumps({"total": 300, "orders": orders()}, indent=indent)[: -2000 - short]
    excerpt = shrunk(text + "\n[output truncated]", 400)
    document, notice, *rest = excerpt.text.split("\n")
    records = restored_json(load(document), excerpt)["orders"]
    assert len(records) > 250 and records == load(json.dumps(orders()))[: len(records)]
    assert '"status":"failed"' in document and "breaks off" in notice and "[output truncated]" in rest


def test_a_number_that_was_cut_short_is_not_shown_as_an_element():
    document = shrunk(json.dumps(list(range(10_000, 11_000)))[:-3], 200).text.split("\n")[0]
    assert json.loads(document)[-1] == 10_998


def test_a_document_that_breaks_early_is_read_as_lines():
    text = json_document().replace('"id": 1020', "id: 1020")
    assert_lines_restore(text, shrunk(text, 300, reader="json"))


def test_a_query_finds_text_that_is_escaped():
    records = [{"id": n, "note": "缓存" if n == 777 else chr(0x4E00 + n)} for n in range(2000)]
    assert {"id": 777, "note": "缓存"} in json.loads(shrunk(json.dumps(records), 150, "缓存").text)


def test_the_depth_limit_is_a_setting(tmp_path):
    (tmp_path / "cogc.toml").write_text("[limits]\njson_depth = 20\n")
    text = "[" * 30 + json.dumps(orders()) + "]" * 30
    with contextlib.chdir(tmp_path):
        assert "nested over 20 deep (limits.json_depth)" in cogc.shrink(text, budget=200).text


def test_nesting_past_the_limit_is_named_and_read_as_text():
    assert "nested over 200 deep" in shrunk("[" * 50_000 + "]" * 50_000, 200).text
    restored("[" * 150 + json.dumps(orders()) + "]" * 150, 900)


def test_a_string_cannot_pass_for_a_marker():
    shown = json.loads(shrunk(json.dumps(["[… 9 items 0badc0de@1-2]", *orders()]), 200).text)
    assert shown[0].startswith("> [… ")


def test_an_error_is_found_in_any_batch_of_a_very_long_array():
    states = ["ok"] * 45_000
    states[7], states[44_000] = "timed out", "crashed"
    assert {"timed out", "crashed"} <= set(restored(json.dumps(states), 150))


def test_a_field_shorter_than_its_marker_is_shown():
    text = json.dumps({"items": [{"id": n, "note": "x" * 30} for n in range(200)], "url": "http://a", "pages": [1, 2]})
    assert '"url":"http://a","pages":[1,2]' in shrunk(text, 100).text
