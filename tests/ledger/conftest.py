import pytest

from tests.support.ledger import assert_consistent


@pytest.fixture(autouse=True)
def checked(request):
    """Every test here ends with `farm check`."""
    transactional = "transactional_db" in request.fixturenames
    request.getfixturevalue("transactional_db" if transactional else "db")
    yield
    assert_consistent()
