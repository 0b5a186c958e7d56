import pytest

from tests.access.world import World


@pytest.fixture
def world(db, monkeypatch):
    monkeypatch.setattr("farmsite.health.part_that_is_down", lambda: None)  # No scheduler runs.
    return World()
