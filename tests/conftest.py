import os

import pytest
from hypothesis import HealthCheck, settings
from support.postgres import postgres_schema
from support.provider import Provider

from cogc.compiler.plugins import Engine
from cogc.store.store import Store
from cogc.text.tokens import bundled_tokenizer

settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Every test runs in an empty project folder, with a home of its own and none of the user's settings or keys."""
    for name in list(os.environ):
        if name.startswith(("COGC_", "OPENAI_", "ANTHROPIC_")) and not name.startswith("COGC_TEST_"):
            monkeypatch.delenv(name)
    for name in ("home", "project"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("COGC_HOME", str(tmp_path / "home" / "cogc"))
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def store(project):
    opened = Store.open(os.environ["COGC_HOME"])
    yield opened
    opened.close()


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def store_location(request, project):
    """Where an empty store can be opened: once as a folder, and once on the server that COGC_TEST_POSTGRES names."""
    if request.param == "sqlite":
        yield os.environ["COGC_HOME"]
        return
    with postgres_schema() as url:
        yield url


@pytest.fixture
def any_store(store_location):
    """`store`, on each engine in turn."""
    opened = Store.open(store_location)
    yield opened
    opened.close()


@pytest.fixture(scope="session")
def count():
    return bundled_tokenizer().count


@pytest.fixture(scope="session")
def engine():
    return Engine(bundled_tokenizer())
