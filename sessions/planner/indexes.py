"""What the planner derives from a snapshot. It is built once, and then moved by each change."""

from bisect import bisect_left, insort
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple, Self, TypeVar

from sessions.planner.views import DemandView, Snapshot

K = TypeVar("K")


class Change(NamedTuple):
    """Two snapshots, and the ids of what differs. A changed session counts as all its demands."""

    before: Snapshot
    after: Snapshot
    hosts: Collection[int]
    demands: Collection[int]

    def demand_pairs(self) -> Iterator[tuple[DemandView | None, DemandView | None]]:
        old, new = self.before.demands.get, self.after.demands.get
        return zip(map(old, self.demands), map(new, self.demands), strict=True)


class Index:
    """A look-up table over a snapshot. Never altered, since snapshots share it. Starts empty."""

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        if cls not in snapshot.indexes:
            everything = Change(Snapshot(0), snapshot, snapshot.hosts_by_id, snapshot.demands)
            snapshot.indexes[cls] = cls().moved(everything)
        index: Self = snapshot.indexes[cls]
        return index

    def moved(self, change: Change) -> Self:
        raise NotImplementedError


def add_to(totals: dict[K, int], key: K, amount: int) -> None:
    """A total of zero is left out, so that ended work leaves nothing behind."""
    if total := totals.get(key, 0) + amount:
        totals[key] = total
    else:
        totals.pop(key, None)


def updated(old: Mapping[K, Any], news: Mapping[K, Any]) -> Mapping[K, Any]:
    """`old` with `news` laid over it, where None removes a key. `old` itself if nothing changes."""
    new: dict[K, Any] | None = None
    for key, value in news.items():
        if value is not old.get(key):
            new = {**old} if new is None else new
            if value is None:
                del new[key]
            else:
                new[key] = value
    return old if new is None else new


def resorted(old: list[Any], removed: Collection[Any], added: Collection[Any]) -> list[Any]:
    """A copy of the sorted list `old`, with these items removed and added."""
    if not old:
        return sorted(added)
    new = old.copy()
    for item in removed:
        del new[bisect_left(new, item)]
    for item in added:
        insort(new, item)
    return new
