import pytest

from cogc.text.paths import references


@pytest.mark.parametrize("path", [r"c:\src\a.py", r"D:\a.py", "C:/src/a.py"])
@pytest.mark.parametrize("around", ["{}", "See `{}` first.", "请看{}"])
def test_a_windows_path_keeps_its_drive(path, around):
    assert list(references(around.format(f"{path}:12"))) == [(path, "12")]


def test_a_letter_before_a_colon_is_not_always_a_drive():
    assert [path for path, _ in references("host:/srv/a.py /x/b:/srv/b.py a://c/d.py")] == ["/srv/a.py", "/srv/b.py"]


@pytest.mark.parametrize(
    "url",
    ["http://localhost:8080/static/app.js", "https://x.example/a%20b/c.py#L3", "s3://logs/day=1/part.csv?v=2&f=a/b.py"],
)
@pytest.mark.parametrize("around", ["See {} and src/a.py", "[it]({}),src/a.py", "见{}。修改src/a.py"])
def test_no_part_of_a_url_is_a_path(url, around):
    assert list(references(around.format(url))) == [("src/a.py", "")]
