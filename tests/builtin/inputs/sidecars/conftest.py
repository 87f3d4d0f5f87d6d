import math

import pytest

from prespawn_builtin import inputs
from tests.builtin.inputs.samples import saved


@pytest.fixture
def extract(project):
    """The Extract of these bytes under this name, made in this process."""
    return lambda name, data, **caps: inputs.prespawn_make_sidecar(
        project.write(name, data), **{"seconds": math.inf, "memory": math.inf} | caps
    )


@pytest.fixture
def body(extract):
    """The text below the header."""
    return lambda name, data: extract(name, data).text.partition("\n\n")[2].strip()


@pytest.fixture
def page_text(body):
    return lambda pdf: body("a.pdf", saved(pdf.save)).removeprefix("--- page 1 ---\n")
