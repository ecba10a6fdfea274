import pytest

from cogc.text.paths import references


@pytest.mark.parametrize("path", [r"c:\src\a.py", r"D:\a.py", "C:/src/a.py"])
@pytest.mark.parametrize("around", ["{}", "See `{}` first.", "请看{}"])
def test_a_windows_path_keeps_its_drive(path, around):
    assert list(references(around.format(f"{path}:12"))) == [(path, "12")]


def test_a_letter_before_a_colon_is_not_always_a_drive():
    assert [path for path, _ in references("host:/srv/a.py /x/b:/srv/b.py a://c/d.py")] == ["/srv/a.py", "/srv/b.py"]
