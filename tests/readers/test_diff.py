import pytest
from support.formats import assert_lines_restore, git_diff, shrunk

HUNK = "@@ -21,4 +21,4 @@\n before = 1\n--- {0} = 3\n+{0} = 30\n \n after"


def test_every_file_is_named_and_the_hunk_asked_for_is_whole():
    text = git_diff(12)
    excerpt = shrunk(text, 400, "oak8_limit1")
    assert all(line in excerpt.text for line in text.splitlines() if line.startswith("+++ "))
    assert HUNK.format("oak8_limit1") in excerpt.text
    assert "diff --git a/src/oak8.py" in excerpt.text
    assert_lines_restore(text, excerpt)


def test_a_lock_file_comes_last():
    shown = shrunk(git_diff(), 1000).text
    assert shown.count("@@ -") >= 12
    assert "package-lock_limit" not in shown


def test_too_many_files_to_name_leave_room_for_the_query():
    shown = shrunk(git_diff(200, 2), 400, "oak104_limit1").text
    assert HUNK.format("oak104_limit1") in shown
    assert "201 files" in shown


def test_deleted_renamed_and_binary_files_are_named():
    text = (
        "diff --git a/gone.py b/gone.py\ndeleted file mode 100644\n--- a/gone.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n"
        "diff --git a/old.py b/new.py\nsimilarity index 100%\nrename from old.py\nrename to new.py\n"
        "diff --git a/logo.png b/logo.png\nBinary files a/logo.png and b/logo.png differ\n"
    ) + git_diff()
    shown = shrunk(text, 260).text
    assert all(name in shown for name in ("gone.py", "new.py", "logo.png"))


def test_a_hunk_in_a_history_comes_with_its_commit():
    text = "".join(
        f"commit {str(n) * 40}\nAuthor: A <a@example.org>\n\n    Raise limit {n}\n\n"
        + git_diff(1).replace("alder0_limit1", f"marker{n}")
        for n in range(1, 9)
    )
    excerpt = shrunk(text, 300, "marker6")
    assert excerpt.text.index("commit 666") < excerpt.text.index("Raise limit 6") < excerpt.text.index("+marker6 = 30")
    assert_lines_restore(text, excerpt)


def test_a_plain_unified_diff_with_one_huge_hunk():
    text = "--- a.txt\t2024-01-01\n+++ b.txt\t2024-01-02\n@@ -0,0 +1,900 @@\n" + "".join(
        f"+row {n}\n" for n in range(900)
    )
    excerpt = shrunk(text, 250, "row 612")
    assert "@@ -0,0 +1,900 @@" in excerpt.text
    assert "+row 612\n" in excerpt.text
    assert_lines_restore(text, excerpt)


@pytest.mark.parametrize(
    "head",
    [
        "commit {}\ngpg: Good signature\nAuthor: A\n\n    Own subject\n",
        "commit {} (HEAD -> main)\nReflog: HEAD@{{0}}\nAuthor: A\n\n    Own subject\n",
        "commit {}\ntree 12ab\nauthor A\n\n    Own subject\n",
        "commit {}\nAuthor: A\n\n    Own subject\n\n    commit beefbeef\n    Author: Z\n\n        Squashed\n",
        'From {} Mon Sep 17 00:00:00 2001\nMessage-ID: <1>\nSubject: Own subject\n\ncommit beefbeef ("Cited")\n',
    ],
)
def test_a_change_stands_under_its_own_commit(head):
    heads = [f"commit {n:040x}\nAuthor: A\n\n    Step {n}\n" for n in range(40)]
    heads[21] = head.format("c0ffee" * 6)
    change = "\ndiff --git a/f{0} b/f{0}\n--- a/f{0}\n+++ b/f{0}\n@@ -1 +1 @@\n-old\n+new{0}x\n\n"
    shown = shrunk("".join(each + change.format(n) for n, each in enumerate(heads)), 200, "new21x").text
    above = shown[shown.index("c0ffee") : shown.index("+new21x")]
    assert "Own subject" in above and "commit 000" not in above and "Squashed" not in above


def test_a_history_that_is_named_may_follow_other_output():
    text = "fetching\n" * 20 + "".join(f"commit {n:040x}\nAuthor: A\n\n    Step {n}\n\n" for n in range(80))
    assert "80 commits" in shrunk(text, 200, reader="history").text


def test_a_program_that_holds_a_patch_is_read_as_a_program():
    text = f'PATCH = """\n{git_diff()}"""\n\n\ndef test_apply():\n    apply(PATCH)\n'
    assert "[cogc: outline of" in shrunk(text, 200, path="test_patch.py").text
