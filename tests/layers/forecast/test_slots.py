import pytest

from sessions.models import Slot
from tests.layers.forecast.farms import finishes, frames
from tests.support.ledger import add_host, cycle, finish, live_grants, submit

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("rounds", [1, 3])
def test_restarts_count_once_whether_or_not_any_has_happened(rounds):
    add_host(cores=1, capabilities=["slots"])
    job = submit(frames(2 * rounds + 4, setup=["load"], restart_after=2))
    cycle()
    for seconds in [900, 300] * rounds:
        finish(live_grants(), run_time=seconds)
    Slot.objects.update(start_seconds=600)
    assert finishes(job) == [4 * 5 + 2 * 10]
