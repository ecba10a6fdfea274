import pytest

import cogc

TEXT = "".join(f"step {n} of the job is done\n" for n in range(1, 501))


def test_small_output_is_unchanged_and_needs_no_store(project):
    listing = "total 8\r\n-rw-r--r-- 1 ann ann  120 a.py\n\tb.py  \n\x1b[34msrc\x1b[0m\n[… 3]\nGOAL\n"
    result = cogc.shrink(listing, store=project / "store")
    assert (result.text, result.handle, result.fits, result.expand()) == (listing, None, True, listing)
    assert not (project / "store").exists()


def test_the_result_expands_its_own_handle_and_writes_nothing(project, count):
    result = cogc.shrink(TEXT, budget=100)
    assert count(result.text) <= 100
    assert result.handle in result.text
    assert result.expand(result.handle) == result.expand() == TEXT
    assert result.expand(f"{result.handle}:7") == result.expand(lines="7") == "step 7 of the job is done\n"
    assert [path for path in project.parent.rglob("*") if path.is_file()] == []


def test_with_a_store_the_handle_works_elsewhere(store):
    assert cogc.expand(cogc.shrink(TEXT, budget=100, store=store).handle) == TEXT


def test_if_storing_fails_the_text_goes_out_whole(project):
    (project / "taken").write_text("a file, not a folder")
    result = cogc.shrink(TEXT, budget=100, store=project / "taken")
    assert (result.text, result.handle, result.fits) == (TEXT, None, False)
    assert "taken" in result.warnings[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": b"x"}, "text is of type bytes; decode it first"),
        ({"text": None}, "text is of type NoneType"),
        ({"query": 3}, "query is of type int"),
        ({"budget": 0}, "budget is 0"),
        ({"budget": "lots"}, "budget is 'lots'"),
        ({"reader": "lgo"}, "unknown content type 'lgo'; use one of: .*lines"),
        ({"profile": "huge"}, "unknown profile 'huge'"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(cogc.InputError, match=message):
        cogc.shrink(**{"text": "small"} | arguments)


def test_input_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setenv("COGC_LIMITS_INPUT_BYTES", "10")
    with pytest.raises(cogc.InputError, match=r"limits\.input_bytes"):
        cogc.shrink("缓存缓存")
