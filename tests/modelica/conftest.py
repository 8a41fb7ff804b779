import pytest

from modelica.bench import compile_texts


@pytest.fixture(scope="module")
def models(request):
    """The module's `SOURCES`, compiled together."""
    return compile_texts(request.module.SOURCES)
