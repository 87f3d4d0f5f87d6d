import os

import pytest

from tests.agents.stage import Stage


@pytest.fixture
def stage(tmp_path):
    if not os.environ.get("PRESPAWN_TEST_AGENTS"):
        pytest.skip("needs the real clients: set PRESPAWN_TEST_AGENTS to the folder where npm installed them")
    return Stage(tmp_path)


def pytest_make_parametrize_id(val):
    return getattr(val, "name", None)
