import pytest

from tests.conftest import _farms
from tests.faults.watched import HOST_TIMEOUT


@pytest.fixture(scope="package")
def farm(tmp_path_factory):
    """Each test brings its own hosts, and keeps its frames on them with tags."""
    for make in _farms(tmp_path_factory):
        shared = make(agent=False, env={"FARM_HOST_TIMEOUT": str(HOST_TIMEOUT)})
        yield shared
        shared.cli("check", check=True)
