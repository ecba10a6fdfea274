import pytest

import cogc


@pytest.fixture
def memory(any_store):
    return cogc.Memory("ada", store=any_store, author="Ada")
