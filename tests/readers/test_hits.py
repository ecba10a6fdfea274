import pytest
from support.formats import NAMES, assert_lines_restore, grep_hits, shrunk


def test_every_file_is_shown_and_no_line_is_rewritten():
    text = grep_hits()
    excerpt = shrunk(text, 400, "retry 30")
    assert all(f"src/{name}.py:" in excerpt.text for name in NAMES)
    assert "src/birch.py:91:    retry = 30\n" in excerpt.text
    assert "300 hits in 12 files" in excerpt.text
    assert_lines_restore(text, excerpt)


def test_a_hit_under_a_heading_comes_with_that_heading():
    text = "\n".join(
        f"src/{name}.py\n" + "".join(f"{n * 9}-# above\n{n * 9 + 1}:{name}_{n} = 1\n--\n" for n in range(1, 20))
        for name in NAMES
    )
    excerpt = shrunk(text, 200, "oak_7")
    assert "64:oak_7 = 1" in excerpt.text
    heading = None
    for line in excerpt.text.splitlines():
        heading = line if line.startswith("src/") else heading
        if line.endswith("= 1"):
            assert heading == f"src/{line.partition(':')[2].partition('_')[0]}.py"
    assert_lines_restore(text, excerpt)


@pytest.mark.parametrize("path", ["lib/my-app-2.js", "C:\\work\\app.js", "docs/read me.txt", "Makefile"])
def test_context_never_stands_without_its_hit(path):
    text = "".join(f"{path}-{n}0-before {n}\n{path}:{n}1:hit {n}\n{path}-{n}2-after {n}\n--\n" for n in range(1, 80))
    shown = shrunk(text, 300, "after 41").text
    assert f"{path}:411:hit 41\n{path}-412-after 41" in shown
    assert "79 hits" in shown


def test_what_the_tool_complains_of_is_kept():
    lines = grep_hits().splitlines()
    lines.insert(140, "grep: vault: Permission denied")
    assert "grep: vault: Permission denied" in shrunk("\n".join(lines), 200).text


def test_part_of_a_very_long_hit_comes_with_its_path():
    text = grep_hits(12) + "web/app.js:1:" + "var a=1, " * 900 + "needle=2, " + "var b=1, " * 900 + "\n"
    shown = shrunk(text, 300, "needle").text
    assert shown.index("web/app.js:1:") < shown.index("needle=2")


def test_a_new_text_goes_before_a_file_s_repeats():
    text = "".join(f"./{name}.py:{n}: teh ==> the\n" for name in ("cart", "login") for n in range(1, 60))
    assert "adress" in shrunk(text + "./login.py:70: adress ==> address\n", 150).text


def test_long_context_is_shown_from_its_hit_outward():
    text = "".join(f"src/app.go{':' if n == 30 else '-'}{n}{':' if n == 30 else '-'}step({n})\n" for n in range(1, 121))
    shown = shrunk(text, 500).text
    assert "app.go:30:" in shown and "1 hit;" in shown and shown.count("[… ") <= 2
    assert "app.go-110-step(110)" in shrunk(text, 300, "110").text


def test_generated_files_come_last_in_any_folder():
    made = ("examples/package-lock.json", "docs/app.min.js", "npm-shrinkwrap.json", "api_pb2_grpc.py", "a.g.dart")
    text = "".join(f"{path}:{n}: pad {n}\n" for path in (*made, "src/file-lock.ts") for n in range(1, 60, 2))
    shown = shrunk(text, 150).text
    assert "src/file-lock.ts:1:" in shown and not any(path in shown for path in made)


@pytest.mark.parametrize("name", ["docs/adr-001-cache.md", "001-init.sql", "2031-03-04-post.md"])
def test_a_heading_with_digits_and_dashes_keeps_its_hits(name):
    files = {"README.md": "oak", name: "ash", "src/app.py": "fir"}
    text = "\n".join(
        f"{path}\n" + "".join(f"{n * 7}:{word}{n} = 1\n" for n in range(1, 30)) for path, word in files.items()
    )
    shown = shrunk(text, 100, "ash17").text
    assert name in shown.partition("ash17")[0] and "87 hits in 3 files" in shown


@pytest.mark.parametrize(
    "paths", [("Dockerfile", "Dockerfile-dev"), ("bin/run", "bin/run-all"), ("a.sql", "001-b.sql")]
)
def test_a_hit_is_not_taken_for_context(paths):
    text = "".join(f"{path}:{n * 7}:step {n}\n" for path in paths for n in range(1, 31))
    assert "60 hits in 2 files" in shrunk(text, 120).text


def test_counts_of_matches_are_not_called_hits():
    shown = shrunk("".join(f"src/m{n}.py:{7 if n == 33 else 0}\n" for n in range(80)), 120).text
    assert "src/m33.py:7" in shown and "hits" not in shown
