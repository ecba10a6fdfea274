import re

import pytest
from support.formats import shrunk
from support.logs import FAILURES, GAP, SUMMARY, WORDS, build_log, chatter, service_lines, text_of

import cogc
from cogc.language.failures import cues
from cogc.readers.detect import read
from cogc.readers.logs.reader import LogReading
from cogc.readers.units import Focus

PREFIXES = ("", "2031-03-04T09:00:00.1234567Z ", "test\tRun make\t2031-03-04T09:00:00.1234567Z ", "#12 4.531 ")


def shown_lines(text, budget, query="", **options):
    return shrunk(text, budget, query, **options).text.split("\n")


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("tool", FAILURES)
def test_a_failure_keeps_its_cause_and_the_summary(tool, prefix, count):
    failure, needed = FAILURES[tool]
    text = text_of([prefix + line for line in build_log(tool).splitlines()])
    shown = shown_lines(text, 300 + 20 * count(prefix), "Why did the build fail?", reader="log")
    assert {prefix + failure.split("\n")[n] for n in needed} | {prefix + SUMMARY} <= set(shown)


def test_the_users_own_frame_outlasts_the_libraries():
    frames = [f"    at {word} (/app/node_modules/{word}/index.js:3:1)" for word in WORDS]
    text = text_of(chatter(200), "TypeError: x is not a function", frames[:6], "    at total (cart.js:4:9)", frames[6:])
    shown = shown_lines(text + text_of(chatter(50)), 140, reader="log")
    assert "    at total (cart.js:4:9)" in shown
    assert len(set(frames) & set(shown)) < 4


@pytest.mark.parametrize(
    "rare",
    [
        "2031-03-04 09:51:57 WARN checksum mismatch in block 3117",
        "2031-03-04 09:51:57 INFO leader moved elsewhere",
        "2031-03-04 09:51:57 INFO skipped block 3117 to /data/2 in 57 ms",
    ],
)
def test_a_rare_line_survives_and_each_gap_states_its_range(rare):
    lines = service_lines()
    lines[3116] = rare
    shown = shown_lines(text_of(lines), 200)
    at = shown.index(rare)
    assert GAP.fullmatch(shown[at - 1])[2] == "3116"
    assert GAP.fullmatch(shown[at + 1])[1] == "3118"
    assert shown[0] == lines[0]
    assert shown[1].endswith("] 4999 similar")
    assert "may differ" in shown[-1]


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ('10.0.0.{} "GET /cart HTTP/1.1" 200 512', '10.0.0.9 "GET /cart HTTP/1.1" 503 512'),
        ("job {} ended with exit code 0", "job 77 ended with exit code 3"),
        ("suite {}: 12 passed, 0 failed", "suite 77: 11 passed, 1 failed"),
        ("第{}个任务已完成", "第77个任务被跳过"),
    ],
)
def test_one_odd_line_among_its_like(usual, odd):
    lines = [usual.format(n) for n in range(2000)]
    assert odd in shown_lines(text_of(lines[:700], odd, lines[700:]), 150)


def test_dates_and_names_do_not_split_a_template():
    lines = [f"{month} 3 09:00:00 gate login by {name} accepted" for month in ("Jan", "Feb") for name in WORDS] * 20
    shown = shown_lines(text_of(lines), 400)
    assert shown[1].endswith("480 similar")
    assert len(shown) < 10


def test_tests_that_only_name_an_error_do_not_crowd_out_the_failure():
    passing = [f"  ✓ reports an error: {a} {b} failed" for a in WORDS for b in WORDS]
    shown = shown_lines(text_of("  ✗ adds up", "    got 3, want 30", passing, "144 passing"), 100)
    assert shown[:2] == ["  ✗ adds up", "    got 3, want 30"]


def test_warnings_are_the_failure_when_the_build_says_so():
    warning = ["Cart.hs:9:1: Warning:", "    total is never used"]
    noise = [f"note: cannot inline {line}" for line in chatter(200)]
    assert set(warning) <= set(shown_lines(text_of(noise, warning, chatter(30), "Failing due to -Werror."), 150))


def test_a_query_finds_one_line_of_a_template_by_its_value():
    lines = service_lines()
    assert lines[3116] in shown_lines(text_of(lines), 150, "block 3117")


def test_a_query_shows_every_one_of_a_few_matches():
    lines = [line + (" for rowan" if n % 1000 == 500 else " for elm") for n, line in enumerate(service_lines())]
    assert sum("rowan" in line for line in shown_lines(text_of(lines), 400, "rowan")) == 5


def test_codes_and_redraws_are_removed_but_no_error_is_drawn_over():
    progress = "".join(f"\r\x1b[Kfetching {n}%" for n in range(101))
    hidden = "fetching 5%\rerror: disk is full\rfetching 6%"
    link = "\x1b]8;;file:///a.c\x1b\\a.c\x1b]8;;\x1b\\: \x1b[1;31mbad token\x1b[0m"
    shown = shown_lines(text_of(progress, hidden, link, "done"), 100)
    assert shown[:-1] == ["fetching 100%", "error: disk is full", "fetching 6%", "a.c: bad token", "done"]


def test_output_that_fits_without_its_colours_is_shown_whole(count):
    plain = text_of(chatter(30))
    coloured = re.sub(r"\w+", "\x1b[32m\\g<0>\x1b[0m", plain)
    assert shrunk(coloured, count(plain)).text == plain


def test_a_cut_line_does_not_hide_the_line_numbers_of_its_gap():
    text = text_of(service_lines(500), "error: " + "too much " * 5000, service_lines(500))
    shown = shrunk(text, 300).text
    assert "\nerror: too much" in shown
    assert re.search(r"\[… @\d+-\d+\]", shown)
    assert re.search(r"\n\[… 50[23]-\d+\]", shown)


@pytest.mark.parametrize("text", [text_of(service_lines(99)), "\x1b[1m$ make\x1b[0m\n" * 3, FAILURES["python"][0]])
def test_logs_are_recognised(text):
    assert isinstance(read(text, Focus("", 100)), LogReading)


def test_prose_about_errors_is_not_a_log():
    text = "The build failed on Monday.\nNobody saw the error.\nWe could not ship, so we went home.\n"
    assert not isinstance(read(text, Focus("", 10)), LogReading)


def test_a_failure_is_found_past_the_bound_on_kinds_of_line(monkeypatch):
    monkeypatch.setattr("cogc.readers.lines._BLOCK", 500)
    monkeypatch.setattr("cogc.readers.logs.scan._MOST_WORDINGS", 50)
    monkeypatch.setattr("cogc.readers.logs.scan._MOST_WORDINGS", 5)
    text = text_of([f"warning: {line}" for line in chatter(900)], "error: no cart", chatter(100))
    assert "error: no cart" in shown_lines(text, 100, reader="log")


def requests(slow=None):
    line = "2026-01-02T10:{:02}:{:02}Z INFO GET /items/{} took {}ms"
    return [line.format(n // 60, n % 60, n * 37 % 9000, 9400 if n == slow else 20 + n * 7 % 60) for n in range(3000)]


def test_a_line_that_differs_only_in_an_outlying_number_is_shown():
    assert requests(1717)[1717] in cogc.shrink("\n".join(requests(1717)), budget=200).text
    assert cogc.shrink("\n".join(requests()), budget=1000).text.count("took") <= 3


def test_a_compile_folds_many_matches_of_one_template():
    failed = [f"2026-01-02T11:00:{n:02}Z ERROR checkout failed status=503 ms={5000 + n}" for n in range(15)]
    source = {"id": "shop.log", "text": "\n".join(requests()[:200] + failed + requests()[:200])}
    shown = cogc.compile([source], task="Why does checkout answer 503?", budget=650).text
    assert 1 <= shown.count("status=503") <= 2 and "15 similar" in shown


def test_a_count_with_no_gap_after_it_does_not_look_like_one():
    lines = ["10:00:00 INFO worker 7 renewed its lease", "10:00:01 ERROR disk is full"]
    lines += [f"10:01:00 INFO worker {n} renewed its lease" for n in range(99)]
    assert f"{lines[0]}\n[cogc: 100 similar]\n{lines[1]}" in cogc.shrink("\n".join(lines), budget=150).text


def test_a_count_does_not_part_lines_of_its_own_template():
    shown = cogc.shrink("".join(f"copied block number {n}\n" for n in range(500)), budget=150, reader="log").text
    assert shown.startswith("copied block number 0\ncopied block number 1\n") and shown.count("] 500 similar") == 1


def test_only_a_capital_e_is_pytests_explanation():
    assert list(cues(b"e   is a column of this table\nE   assert 2 == 1\n")) == [1]


def test_a_failed_test_is_an_alarm_even_if_its_name_says_that_it_should_throw():
    failed = "Firefox cart should throw on an empty order FAILED"
    assert failed in shown_lines(text_of(chatter(200), failed, chatter(200)), 100, reader="log")


def test_a_failure_is_found_among_lines_that_end_in_a_carriage_return():
    lines = [f"09:00:{n % 60:02} INFO copied block {n}" for n in range(200)]
    lines[70] = "09:00:10 ERROR disk full"
    assert lines[70] in shrunk("\r".join(lines), 150).text
