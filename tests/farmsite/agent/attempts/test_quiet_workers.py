import os
from types import SimpleNamespace
from unittest.mock import Mock

from farmsite.agent.runner.parent import slots


def test_an_answer_that_comes_as_the_slot_looks_is_not_taken_for_a_near_miss(tmp_path, monkeypatch):
    """The two must meet within a millisecond, so the slot's clock is supplied."""
    clock = SimpleNamespace(monotonic=lambda: 1.0)
    monkeypatch.setattr(slots, "time", clock)
    plan = {"uuid": "slot", "scratch": os.fspath(tmp_path / "scratch")}
    slot = slots.WatchedSlot(plan, os.fspath(tmp_path), "parent", Mock())
    slot.read_usage = lambda: SimpleNamespace(cpu_seconds=0)
    feed = Mock(is_ended=False)
    worker = slots.SlotCommand("worker", Mock(input=feed), None)
    steps = slot._converse(worker, {"chunk": {}, "line": "1 1 1"}, is_fresh=False)
    next(steps)
    clock.monotonic = lambda: 4.0
    slot._hear(b"FARM_DONE\n")
    assert list(steps) == []
    feed.end.assert_not_called()
