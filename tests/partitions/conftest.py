import pytest

from tests.api.conftest import caller
from tests.support.ledger import add_host


@pytest.fixture
def ada(db):
    return caller("ada", "artist")


@pytest.fixture
def bo(db):
    return caller("bo", "artist")


@pytest.fixture
def wren(db):
    return caller("wren", "wrangler")


@pytest.fixture
def desk(ada):
    """Ada's workstation."""
    return add_host("desk", cores=8, owner=ada.user)
