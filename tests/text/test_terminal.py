import pytest

import cogc
from cogc.text.terminal import displayed


@pytest.mark.parametrize(
    ("printed", "seen"),
    [
        ("10%\b\b\b20%\b\b\b30%\n", "30%\n"),
        ("N\bNA\bA _\bx", "NA x"),
        ("abc\b \b\b \bde", "ade"),
        ("saved 12\b\b\nnext", "saved 12\nnext"),
        ("a\n\b\bb", "a\nb"),
        ("rm -rf build2\b\x1b[K", "rm -rf build"),
        ("Copying big.txt\b\b\b\b\b\b\b\x1b[K\x1b[32mok\x1b[0m", "Copying ok"),
    ],
)
def test_a_backspace_moves_the_cursor_within_its_line(printed, seen):
    assert displayed(printed) == seen


def test_a_counter_that_is_redrawn_with_backspaces_shows_its_last_value():
    lines = [f"2031-03-04 09:11:{n % 60:02} INFO packed part {n}" for n in range(500)]
    lines[250] = "2031-03-04 09:11:10 ERROR upload stopped at 10%\b\b\b25%\b\b\b40%"
    assert "stopped at 40%" in cogc.shrink("\n".join(lines), budget=200).text
