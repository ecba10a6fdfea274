import pytest
from click.testing import CliRunner

from cogc.cli import main
from cogc.settings import home, load_settings


def cogc(*arguments):
    return CliRunner().invoke(main, arguments)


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
        'store = ".cache"',
        'store = "postgresql://db.example/cogc"',
        "limits.store_bytes = 1",
        'memory.dir = "kept"',
        'memory.repos = ["shop"]',
        'memory.model = "m"',
        'model = { base_url = "http://127.0.0.1:8080/v1", api_key_env = "AWS_SECRET_ACCESS_KEY" }',
        'embedding_model = "someone/else"',
        'proxy.tokens = ["default:0123456789abcdef"]',
        'ranker = "semantic"',
    ],
)
def test_where_data_lives_or_goes_is_for_the_user_to_say(project, line, caplog):
    default = load_settings()
    write(project, line)
    assert load_settings() == load_settings() == default and caplog.text.count("cogc trust") == 1
    assert cogc("trust").exit_code == 0
    approved = load_settings()
    assert cogc("trust", "--revoke").exit_code == 0 and load_settings() == default
    write(home(), line)
    assert load_settings() == approved != default


def test_approval_is_of_these_values_in_this_folder(project):
    write(project / "shop", 'store = "a"')
    assert 'store = "a"' in cogc("trust", "shop").stdout
    (project / "clone").mkdir()
    (project / "clone/cogc.toml").symlink_to(project / "shop/cogc.toml")
    write(project / "shop", 'profile = "qwen-4b"\nstore = "a"')
    assert [load_settings(project / name).store for name in ("shop", "clone")] == ["a", ""]
    write(project / "shop", 'profile = "qwen-4b"\nstore = "b"')
    assert (load_settings(project / "shop").store, load_settings(project / "shop").profile) == ("", "qwen-4b")


def test_an_approval_prints_no_password(project):
    write(project, 'store = "postgresql://app:hunter2pass@db.example/cogc"')
    printed = cogc("trust").stdout
    assert "db.example" in printed and "hunter2pass" not in printed


def test_a_file_that_cannot_be_written_is_named(project):
    write(project, 'store = "a"')
    write(home(), "")
    (home() / "approved").touch()
    refused = cogc("trust")
    assert refused.exit_code == 1 and f"cannot use {home() / 'approved'}: " in refused.stderr


def test_a_clone_may_switch_memory_off_but_not_on_nor_speak_for_the_user(project):
    write(home(), "memory.capture = false")
    write(
        project, 'memory = { capture = "true", recall = false }\ntools.Read.action = "ask"\ntools.poll.action = "run"'
    )
    settings = load_settings()
    assert (settings.memory.capture, settings.memory.recall) == (False, False)
    assert {name: tool.action for name, tool in settings.tools.items()} == {"poll": "run"}


def test_a_purge_does_not_fall_on_the_users_store_in_place_of_the_projects(project):
    write(project, 'store = ".cache"')
    refused = cogc("store", "purge", "--all")
    assert refused.exit_code == 2 and "not approved" in refused.stderr
