from functools import partial

import pytest
from tests.world.world import World


@pytest.fixture
def deploy(tmp_path):
    return partial(World, tmp_path)
