import pytest

from cogc.text.values import exact_values, is_number


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Do not take more than 2.5 mg.", ["2.5 mg"]),
        ("It fell -3% to $1,200.50, then 30.", ["-3%", "$1,200.50", "30"]),
        ("Ship v1.2.30 on 2026-03-01 (OPS-412).", ["v1.2.30", "2026-03-01", "OPS-412"]),
        ("See https://example.com/a?b=1, or src/app.py.", ["https://example.com/a?b=1", "src/app.py"]),
        ("Pass --dry-run with retry_count=3 to parseConfig()", ["--dry-run", "retry_count", "3", "parseConfig"]),
        ("Leave vendor/ alone and/or ask, e.g. the well-known U.S. team.", ["vendor/"]),
        ("Lines 1-20 second_moment and 5 bytes_read", ["1-20", "second_moment", "5", "bytes_read"]),
        ("超时设为30秒，见config.yaml。", ["30", "config.yaml"]),
    ],
)
def test_finds_values_whole(text, values):
    assert exact_values(text) == values


def test_tells_numbers_from_identifiers():
    assert [is_number(value) for value in ("-3%", "2.5 mg", "1e-7", "v1.2.3", "OPS-412")] == [True] * 3 + [False] * 2
