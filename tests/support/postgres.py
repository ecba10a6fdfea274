import os
import uuid
from contextlib import contextmanager

import pytest


@contextmanager
def postgres_schema():
    """The URL of an empty store on the test server, which is dropped afterwards."""
    if not (server := os.environ.get("COGC_TEST_POSTGRES")):
        pytest.skip("needs PostgreSQL: set COGC_TEST_POSTGRES to a server's URL, or run under .ci/with-postgres")
    import psycopg

    schema = f"test_{uuid.uuid4().hex}"
    try:
        yield f"{server}{'&' if '?' in server else '?'}schema={schema}"
    finally:
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE")
