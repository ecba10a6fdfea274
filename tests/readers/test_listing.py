import pytest
from support.formats import NAMES, assert_lines_restore, found_paths, shrunk

LONG = "-rw-r--r-- 1 dev dev {:5} Mar  3 09:15 {}\n"


def test_a_short_listing_is_unchanged():
    text = "".join(LONG.format(n, name) for n, name in enumerate(NAMES[:6]))
    assert shrunk(text, 1000).text == text


def test_the_top_level_comes_first_and_vendored_files_last():
    text = "".join(f"./node_modules/pad/{n}.js\n" for n in range(200)) + found_paths()
    excerpt = shrunk(text, 300)
    assert {f"./{name}" for name in NAMES} <= set(excerpt.text.splitlines())
    assert "./node_modules" not in excerpt.text and "node_modules (200)" in excerpt.text
    assert_lines_restore(text, excerpt)


@pytest.mark.parametrize("entry", [LONG, "{1}\n"])
def test_an_entry_of_a_recursive_listing_comes_with_its_folder(entry):
    text = "\n".join(f"./{a}:\n" + "".join(entry.format(7, f"{a}{n}.txt") for n in range(30)) for a in NAMES)
    excerpt = shrunk(text, 200, "oak17")
    assert excerpt.text.index("./oak:") < excerpt.text.index(entry.format(7, "oak17.txt"))
    assert_lines_restore(text, excerpt)


def test_an_entry_of_a_tree_comes_with_the_folders_above_it():
    text = ".\n" + "".join(
        f"├── {a}\n" + "".join(f"│\xa0\xa0 ├── {b}s\n│\xa0\xa0 │\xa0\xa0 └── {a}{b}.py\n" for b in NAMES) for a in NAMES
    )
    excerpt = shrunk(text, 120, "oakpine")
    before = excerpt.text.partition("oakpine.py")[0].splitlines()
    assert before[-2].endswith("── pines")
    assert [line for line in before if line.startswith("├")][-1] == "├── oak"
    assert_lines_restore(text, excerpt)


def test_totals_are_given_under_a_long_common_path():
    text = "".join(f"{'/deep' * 15}/{name}/{n}.java\n" for name in NAMES[:2] for n in range(90))
    assert "by folder: alder (90), birch (90)" in shrunk(text, 200).text


def test_a_link_s_target_makes_no_folders():
    shown = shrunk("".join(LONG.format(7, f"tool{n} -> ../lib/tool{n}") for n in range(60)), 200).text
    assert "tool0 -> ../lib/tool0" in shown and "by folder" not in shown


def test_a_path_with_unusual_characters_is_an_entry_like_any_other():
    text = "".join(f"./src/{n}.py\n" for n in range(80)) + "".join(f"./data/day={n}/a.csv\n" for n in range(200))
    shown = shrunk(text, 150).text
    assert "280 entries; by folder: data (200), src (80)" in shown and "./src/0.py" in shown


def test_a_tool_s_tags_around_a_listing_are_no_entries():
    text = "<returncode>0</returncode>\n<output>\n" + "".join(f"./src/{n}.py\n./lib/{n}.py\n" for n in range(80))
    shown = shrunk(text + "</output>\n", 150).text
    assert "160 entries" in shown and "<returncode>0</returncode>" in shown
