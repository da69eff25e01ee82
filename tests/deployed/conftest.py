"""One deployment for the whole run. A test module adds to its snowdock.yaml with `FEEDS` and `JOBS` of its own."""

import pytest
from tests.deployed.support import write_config

from snowdock.localstack.stack import LocalStack


@pytest.fixture(scope="session")
def settings(request):
    modules = {item.module: None for item in request.session.items if "stack" in item.fixturenames}
    return {
        section: {name: value for module in modules for name, value in getattr(module, section.upper(), {}).items()}
        for section in ("feeds", "jobs")
    }


@pytest.fixture(scope="session")
def deployment(settings, tmp_path_factory):
    with LocalStack(write_config(tmp_path_factory.mktemp("deployed"), **settings)) as started:
        yield started


@pytest.fixture
def stack(deployment):
    """The shared deployment. When a test fails, its report ends with what the functions logged meanwhile."""
    log = deployment.folder / "ministack.log"
    start = log.stat().st_size
    yield deployment
    print("Queues:", deployment.backlog())
    print(log.read_bytes()[start:][-20_000:].decode(errors="replace"))
