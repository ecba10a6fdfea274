import traceback

import psycopg
import pytest
from support.postgres import postgres_schema

from cogc.compiler.handles import Original
from cogc.errors import CogcError
from cogc.store.store import Store


def test_it_carries_on_after_the_server_drops_its_connections():
    with postgres_schema() as url:
        store = Store.open(url)
        name = store.put(Original.of("before"))
        with store.transaction() as db:
            [(backend,)] = db.rows("SELECT pg_backend_pid()")
        with psycopg.connect(url.rpartition("schema=")[0][:-1]) as admin:
            assert admin.execute("SELECT pg_terminate_backend(%s, 5000)", [backend]).fetchone() == (True,)
        assert store.get(name) == Original.of("before")


def test_a_connection_that_gives_no_answer_is_replaced():
    with postgres_schema() as url:
        database = Store.open(url).database
        database.wait_at_most(0.1)
        with database.transaction() as db:
            [(first,)] = db.rows("SELECT pg_backend_pid()")
        with database._connection(f"SELECT pg_sleep(30) WHERE pg_backend_pid() = {first}") as connection:
            assert connection.info.backend_pid != first


def test_two_schemas_are_two_stores():
    with postgres_schema() as first, postgres_schema() as second:
        store = Store.open(first)
        store.put(Original.of("x"))
        assert Store.open(second).purge(memory=True) == {}
        assert store.info().originals == 1


@pytest.mark.parametrize(
    "url",
    ["me:hunter2@/db?", "me@/db?password=hunter2&", "me:x@hunter2@/db?", "me:x/hunter2@/db?", "me:%zhunter2@/db?"],
)
def test_no_message_holds_the_password(url, tmp_path):
    with pytest.raises(CogcError, match="postgresql://") as refusal:
        Store.open(f"postgresql://{url}host={tmp_path}")
    assert "hunter2" not in "".join(traceback.format_exception(refusal.value))
