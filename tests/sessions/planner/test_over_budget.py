"""Pool 1 is over budget, and has every advantage that a pool can be given."""

import pytest

from sessions.burst.needs import Supply, find_needs
from sessions.planner.planning import plan
from sessions.planner.preemption import choose_victims
from sessions.planner.results import Clocks, Starvation
from sessions.planner.shares import pool_shares
from sessions.planner.views import Candidate, PoolView, SessionView, SlotView
from sessions.protocol import SLOTS
from tests.sessions.planner.builders import book, count, demand, farm, host, size

FAVOURED = PoolView(1, "a", weight=100, min_millicores=8000, priority=9)
SPENT = FAVOURED._replace(over_budget=True)
OTHER = PoolView(2, "b", priority=-9)
SESSIONS = [SessionView(1, 1, priority=100), SessionView(2, 2, priority=0)]
either = pytest.mark.parametrize("pool", [FAVOURED, SPENT], ids=["within", "over"])


@pytest.mark.parametrize("wanted", [0, 3, 8, 20])
def test_it_gets_only_what_the_others_leave(wanted):
    work = [host(1)], [demand(1, 20), demand(2, wanted)], SESSIONS, [SPENT, OTHER]
    left = max(8 - wanted, 0)
    booked = count(book(*work), "session_id")
    assert (booked[1], booked[2]) == (left, 8 - left)
    assert pool_shares(farm(*work))[1].share == left * 1000


def test_what_it_was_owed_lapses():
    clocks = Clocks(starvation={1: Starvation(owed_millicores=8000)})
    booked = book([host(1)], [demand(1, 9), demand(2, 9)], SESSIONS, [SPENT, OTHER], clocks=clocks)
    assert count(booked, "session_id") == {2: 8}


def test_pools_that_are_both_over_share_by_weight_alone():
    pools = [SPENT._replace(weight=1), OTHER._replace(weight=3, over_budget=True)]
    work = [host(1)], [demand(1, 20), demand(2, 20)], SESSIONS, pools
    assert count(book(*work), "session_id") == {1: 2, 2: 6}
    assert pool_shares(farm(*work))[1].share == 2000


def preempted(holder, pools):
    demands = [demand(n, 9, running=8 * (n == holder)) for n in (1, 2)]
    first, later = (farm([host(1, used=8)], demands, SESSIONS, pools, now=n) for n in (0, 300))
    grants = [Candidate(n, holder, holder, n, 1, 0, size()) for n in range(8)]
    return len(choose_victims(later, plan(later, plan(first, Clocks()).clocks), grants))


@either
def test_it_preempts_nothing_and_is_preempted_whole(pool):
    assert preempted(2, [pool, OTHER]) == (0 if pool.over_budget else 8)
    assert preempted(1, [pool, OTHER]) == (8 if pool.over_budget else 0)
    assert preempted(2, [SPENT, OTHER._replace(over_budget=True)]) == 0


@either
def test_it_holds_no_host_for_a_large_frame(pool):
    snapshot = farm([host(1, used=4)], [demand(1, cores=8)], SESSIONS, [pool], now=100)
    holds = plan(snapshot, Clocks(unfit_since={1: 0})).clocks.holds
    assert list(holds) == ([] if pool.over_budget else [(1, 1)])


@either
def test_a_host_that_emptied_for_it_goes_to_others(pool):
    demands, clocks = [demand(1, cores=8), demand(2, 8)], Clocks(holds=[(1, 1)])
    booked = book([host(1)], demands, SESSIONS, [pool, OTHER], clocks=clocks)
    assert set(count(booked, "session_id")) == {2 if pool.over_budget else 1}


@either
def test_its_reservation_keeps_no_host_but_takes_an_idle_one(pool):
    whole = demand(1, kind="reservation", shape={"whole_host": True, "named_host": "h1"})
    booked = book([host(1, used=4)], [whole, demand(2, 9)], SESSIONS, [pool, OTHER])
    assert len(booked) == (4 if pool.over_budget else 0)
    assert [each.millicores for each in book([host(1)], [whole], SESSIONS, [pool])] == [8000]


@either
def test_its_warm_slot_closes_for_others_however_dear_its_start(pool):
    slots = frozenset([SLOTS])
    warm = demand(1, 9, shape={"capabilities": slots})._replace(used_millicores=1000)
    slot = SlotView(7, 1, 1, 1, None, 0, None, 600, 0, False, size())
    hosts = [host(1, 1, used=1, capabilities=slots)]

    def closing(*rivals):
        snapshot = farm(hosts, [warm, *rivals], SESSIONS, [pool, OTHER], slots=[slot])
        return plan(snapshot, Clocks()).closing

    assert closing() == ()
    assert closing(demand(2)) == ((7,) if pool.over_budget else ())


@either
def test_no_host_is_borrowed_for_it(pool):
    snapshot = farm([host(1, used=8)], [demand(1, 8)], SESSIONS, [pool])
    needs = find_needs(snapshot, [Supply(1, host(9), 0, [], 5, False)], {})
    assert needs.starts == ({} if pool.over_budget else {1: 1})
