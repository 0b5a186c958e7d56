"""How soon the farm recovers from each failure: `python -m benchmarks.failover [NAME...]`.

It uses the failover tests' rig, with the default host timeout and durable commits. Every figure is
taken in mid-render, and every frame must have run exactly once.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from benchmarks.harness import show
from tests.failover.render import Render, submit_news
from tests.failover.rig import Rig, other_than, running_rig

Figures = Iterator[tuple[str, float]]

TARGETS = {"Leader killed": 5, "Leader's machine vanished": 5, "Leader frozen": 15}


def seconds_until(rig: Rig, began: float, conditions: dict[str, Callable[[], object]]) -> Figures:
    while conditions:
        met = rig.wait_for(lambda: [name for name, holds in conditions.items() if holds()])
        for name in met:
            del conditions[name]
            yield name, time.monotonic() - began


def leader_fails(rig: Rig, render: Render, *, how: str) -> Figures:
    """Until the standby has taken the lock and written its first heartbeat."""
    old = rig.leader()
    strike, mend = {
        "Leader killed": (rig.kill, rig.start),
        "Leader frozen": (rig.freeze, rig.thaw),
        "Leader's machine vanished": (
            lambda *_: rig.machines[old].unplug(),
            lambda *_: rig.machines[old].plug_in(),
        ),
    }[how]
    began = time.monotonic()
    strike(old, "scheduler")
    yield from seconds_until(rig, began, {how: lambda: rig.leader() == other_than(old)})
    mend(old, "scheduler")


def web_fails(rig: Rig, render: Render, *, how: str) -> Figures:
    """Until all its agents are heard elsewhere, and until a page that it served shows a new job."""
    strike, mend = (rig.kill, rig.start) if how == "killed" else (rig.freeze, rig.thaw)
    with rig.browser() as page:
        old = rig.open_beside_an_agent(page)
        moved = dict.fromkeys(rig.served(), other_than(old))
        began = time.monotonic()
        strike(old, "web")
        news: Any = page.get_by_text(submit_news(rig, through=other_than(old)))
        conditions = {
            f"Web {how}, to its agents back": lambda: rig.served() == moved,
            f"Web {how}, to its browser back": news.count,
        }
        yield from seconds_until(rig, began, conditions)
    mend(old, "web")


def database_fails(rig: Rig, render: Render, *, how: str) -> Figures:
    """From the failure, with a promotion at once, until each host ends a newly booked frame."""
    old, replica = rig.primary, rig.spare_database()
    replica.follow(old, synchronous=True)
    began = time.monotonic()
    old.crash() if how == "crashed" else old.machine.unplug()
    rig.promote(replica)
    render.wait_for_progress()
    yield f"Database {how} and a replica promoted", time.monotonic() - began
    old.discard()
    old.machine.plug_in()


FAILURES = {
    "leader-killed": partial(leader_fails, how="Leader killed"),
    "leader-vanished": partial(leader_fails, how="Leader's machine vanished"),
    "leader-frozen": partial(leader_fails, how="Leader frozen"),
    "web-killed": partial(web_fails, how="killed"),
    "web-frozen": partial(web_fails, how="frozen"),
    "database-crashed": partial(database_fails, how="crashed"),
    "database-vanished": partial(database_fails, how="vanished"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(FAILURES))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - FAILURES.keys():
        parser.error(f"there is no failure named {', '.join(sorted(unknown))}")
    samples = defaultdict(list)
    with running_rig(durable=True) as rig:
        for name in arguments.names or FAILURES:
            shown = len(samples)
            for _ in range(arguments.rounds):
                render = Render(rig)
                for figure, seconds in FAILURES[name](rig, render):
                    samples[figure].append(seconds)
                rig.wait_until_whole()
                render.wait_for_progress()
                render.finish()
                render.assert_each_frame_ran_once()
            for figure in list(samples)[shown:]:
                show(figure, samples[figure], "s")
    late = [name for name, most in TARGETS.items() if max(samples.get(name, [0])) > most]
    assert not late, f"Over the target: {late}"


if __name__ == "__main__":
    main()
