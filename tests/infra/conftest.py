import pytest
from tests.infra.templates import EVERYTHING, synthesize


@pytest.fixture(scope="session")
def plain(tmp_path_factory):
    """The defaults: a bucket that snowdock makes, and one feed."""
    return synthesize(tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="session")
def full(tmp_path_factory):
    """An existing encrypted bucket, and every feature that adds a resource or a grant."""
    return synthesize(tmp_path_factory.mktemp("full"), **EVERYTHING)


@pytest.fixture(params=["plain", "full"])
def deployment(request):
    return request.getfixturevalue(request.param)
