"""A seeded day on a backlogged farm, booked by the real planner: python -m benchmarks.simulation"""

import argparse
import random
import sys
from collections import Counter
from heapq import heappop, heappush
from typing import NamedTuple

from sessions.planner import Clocks, Snapshot, choose_victims, plan
from sessions.planner.fit import minus, plus
from sessions.planner.views import (
    Candidate,
    DemandView,
    HostView,
    PoolView,
    SessionView,
    Shape,
    Size,
)

GB = 2**30
STEP = 10  # Seconds between cycles. Room freed within a step counts as idle until the next.
# Each pool's weight, and the cores of its jobs' frames.
POOLS = {
    "lighting": (4, [4, 8]),
    "fx": (2, [8, 16]),
    "comp": (2, [1, 2]),
    "animation": (1, [1]),
    "lookdev": (1, [2, 4, 16]),
}
JOBS_PER_POOL = 4


class Outcome(NamedTuple):
    use: float
    of_share: dict[str, float]
    frames: int
    preempted: int


class Farm:
    def __init__(self, seed: int, hosts: int) -> None:
        self.random = random.Random(seed)
        sizes = [self.random.choice([16, 32, 32, 64]) for _ in range(hosts)]
        self.hosts = [HostView(n, f"h{n}", Size(c * 1000, c * 4 * GB)) for n, c in enumerate(sizes)]
        self.pools = {n: PoolView(n, name, POOLS[name][0]) for n, name in enumerate(POOLS)}
        self.sessions: dict[int, SessionView] = {}
        self.demands: dict[int, DemandView] = {}
        self.grants: dict[int, Candidate] = {}
        self.endings: list[tuple[float, int]] = []
        self.core_seconds: Counter[int] = Counter()
        self.clocks = Clocks()
        self.jobs = self.frames = self.preempted = 0

    def step(self, now: float) -> None:
        while self.endings and self.endings[0][0] <= now:
            self.end(*heappop(self.endings))
        self.submit(now)
        snapshot = Snapshot(now, self.hosts[:], self.pools, self.sessions, dict(self.demands))
        planned = plan(snapshot, self.clocks)
        self.clocks = planned.clocks
        if planned.claims:
            for revocation in choose_victims(snapshot, planned, self.grants.values()):
                self.end(now, revocation.grant_id, preempted=True)
        for booking in planned.bookings:
            self.frames += 1
            job, size = booking.demand_id, Size(*booking[-4:])
            grant = Candidate(self.frames, job, job, self.frames, booking.host_id, now, size)
            self.grants[grant.grant_id] = grant
            self.account(grant, started=1, waiting=-1)
            heappush(self.endings, (now + self.random.uniform(300, 3600), grant.grant_id))

    def submit(self, now: float) -> None:
        backlog = Counter(self.sessions[d.id].pool_id for d in self.demands.values() if d.waiting)
        for pool in self.pools.values():
            for _ in range(JOBS_PER_POOL - backlog[pool.id]):
                self.jobs += 1
                cores = self.random.choice(POOLS[pool.name][1])
                shape = Shape(Size(cores * 1000, cores * self.random.randint(1, 4) * GB))
                frames = self.random.randint(100, 600)
                self.sessions[self.jobs] = SessionView(self.jobs, pool.id, started_at=now)
                self.demands[self.jobs] = DemandView(self.jobs, self.jobs, shape, frames)

    def end(self, now: float, grant_id: int, *, preempted: bool = False) -> None:
        if grant := self.grants.pop(grant_id, None):
            if preempted:
                self.preempted += 1  # Its work is lost, so it does not count as use.
            else:
                self.credit(grant, now)
            self.account(grant, started=-1, waiting=int(preempted))

    def credit(self, grant: Candidate, now: float) -> None:
        pool_id = self.sessions[grant.session_id].pool_id
        self.core_seconds[pool_id] += round(grant.size.millicores / 1000 * (now - grant.granted_at))

    def account(self, grant: Candidate, *, started: int, waiting: int) -> None:
        host, demand = self.hosts[grant.host_id], self.demands[grant.demand_id]
        change = plus if started > 0 else minus
        self.hosts[host.id] = host._replace(used=change(host.used, grant.size))
        demand = self.demands[demand.id] = demand._replace(
            waiting=demand.waiting + waiting,
            granted=demand.granted + started,
            used_millicores=demand.used_millicores + started * grant.size.millicores,
        )
        if not demand.waiting and not demand.granted:
            del self.demands[demand.id], self.sessions[demand.id]


def simulate(seed: int, hosts: int, hours: float) -> Outcome:
    farm, seconds = Farm(seed, hosts), int(hours * 3600)
    for now in range(0, seconds, STEP):
        farm.step(now)
    for grant in farm.grants.values():
        farm.credit(grant, seconds)
    capacity = sum(host.size.millicores for host in farm.hosts) / 1000 * seconds
    weights = sum(pool.weight for pool in farm.pools.values())
    of_share = {
        pool.name: farm.core_seconds[pool.id] / (capacity * pool.weight / weights)
        for pool in farm.pools.values()
    }
    return Outcome(farm.core_seconds.total() / capacity, of_share, farm.frames, farm.preempted)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--hosts", type=int, default=200)
    parser.add_argument("--hours", type=float, default=24)
    outcome = simulate(**vars(parser.parse_args()))
    print(f"{outcome.frames:,} frames started, {outcome.preempted:,} preempted")
    print(f"cores in use: {outcome.use:.1%} (target: 95% or more)")
    for name, part in outcome.of_share.items():
        print(f"{name}: {part:.1%} of its share (target: 95% to 105%)")
    fair = all(abs(part - 1) <= 0.05 for part in outcome.of_share.values())
    return 0 if outcome.use >= 0.95 and fair else 1


if __name__ == "__main__":
    sys.exit(main())
