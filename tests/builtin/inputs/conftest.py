import pytest

from prespawn_builtin import inputs


@pytest.fixture
def inspect(project):
    """Inspect these bytes under this name, in this process."""
    return lambda name, data, deep=False: inputs.prespawn_inspect_file(project.write(name, data), deep)


@pytest.fixture
def codes(inspect):
    return lambda *args, **options: [fault.code for fault in inspect(*args, **options).faults]
