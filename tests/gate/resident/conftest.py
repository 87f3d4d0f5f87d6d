import pytest


@pytest.fixture(autouse=True)
def policy(project):
    project.task("prespawn.yaml", forbid_tool_on_extension=[".pdf"])
