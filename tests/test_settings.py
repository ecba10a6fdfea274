import pytest

from cogc.errors import InputError
from cogc.settings import home, load_settings


def write(folder, text):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cogc.toml").write_text(text)


def test_variables_outrank_the_project_which_outranks_the_home(project, monkeypatch):
    write(home(), 'profile = "a"\nranker = "a"\nstore = "a"')
    write(project, 'profile = "b"\nranker = "b"')
    monkeypatch.setenv("COGC_PROFILE", "c")
    settings = load_settings(project / "deep" / "down")
    assert (settings.store, settings.ranker, settings.profile) == ("a", "b", "c")


@pytest.mark.parametrize(
    "line",
    [
        'store = "postgresql://db.example/cogc"',
        'store = "postgresql://localhost/cogc?host=db.example"',
        'store = "postgresql://localhost:5432,db.example/cogc"',
        'memory.dir = "postgresql://db.example/cogc"',
        'model.base_url = "https://localhost@models.example/v1"',
    ],
)
def test_only_the_home_file_may_name_another_machine(project, line):
    write(home(), line)
    assert "example" in repr(load_settings())
    write(project, line)
    with pytest.raises(InputError, match="may not name another machine here; set COGC_"):
        load_settings()


def test_a_project_may_name_a_local_model(project):
    write(project, 'model.base_url = "http://127.0.0.1:8080/v1"')
    assert load_settings().model.base_url == "http://127.0.0.1:8080/v1"
