"""Jobs that are edited at random as they run still render each wanted frame once, in order."""

import random
from collections import Counter

import pytest

from layers.launch.revisions import started_with
from layers.models import Job
from layers.models.selection import numbers_in
from sessions.models import Grant
from tests.support import ledger

pytestmark = pytest.mark.usefixtures("db")


def random_range(dice):
    first = dice.randint(-2, 8)
    last = first + dice.randint(1, 12)
    forms = ["{}-{}", "{}-{}x2", "{1}-{0}", "{}-{}y3", "{}-{}:4", "{}-{}, 30-33"]
    return dice.choice(forms).format(first, last)


class Witness:
    """Knows only what was asked for, and what the processes were told to render."""

    def __init__(self, layers):
        self.wanted = {layer.pk: set(numbers_in(layer.range)) for layer in layers}
        self.renders = {layer.pk: Counter() for layer in layers}
        self.live = {}

    def want(self, layer, text):
        self.wanted[layer.pk] = wanted = set(numbers_in(text))
        for number in self.renders[layer.pk].keys() - wanted:
            del self.renders[layer.pk][number]

    def redo_after_a_new_link(self, sim, before, chunks):
        """From the first chunk that has started and now follows another frame than it did."""
        after, started = self.wanted[sim.pk], self.renders[sim.pk]
        for first in sorted(map(min, chunks)):
            was, now = (
                max((n for n in each if n < first), default=None) for each in (before, after)
            )
            if now is not None and was != now:
                for number in [number for number in started if number >= first]:
                    del started[number]
                return

    def watch(self, reads):
        grants = ledger.live_grants()
        for grant in (grant for grant in grants if grant.pk not in self.live):
            _, start, end, step = started_with([grant])[grant.pk].command
            self.live[grant.pk] = numbers = set(range(int(start), int(end) + 1, int(step)))
            assert numbers <= self.wanted[grant.demand_id]
            if upstream := reads.get(grant.demand_id):
                needed = numbers if numbers <= self.wanted[upstream] else self.wanted[upstream]
                assert needed <= self.renders[upstream].keys()
        writers = Counter((g.demand_id, n) for g in grants for n in self.live[g.pk])
        assert set(writers.values()) <= {1}

    def end(self, grant, cause):
        if cause == "succeeded" and not Grant.objects.get(pk=grant.pk).cause:
            self.renders[grant.demand_id].update(self.live[grant.pk])
        ledger.report(grant, cause=cause)


@pytest.mark.parametrize("seed", range(6))
def test_every_wanted_frame_is_rendered_once(seed):
    dice = random.Random(seed)
    ledger.add_host(cores=5)

    def layer(name, kind=None, **target):
        depends = [{"type": kind, **target}] if kind else []
        command = ["render", "{start}", "{end}", "{step}"]
        chunk = dice.randint(1, 4)
        return {
            "name": name,
            "frames": "1-10",
            "chunk": chunk,
            "command": command,
            "depends": depends,
        }

    job = ledger.submit(
        layer("sim", "previous_frame", layer="sim"),
        layer("render"),
        layer("comp", "frame_by_frame", layer="render"),
        max_retries=100,
    )
    other = ledger.submit(
        layer("grade", "frame_by_frame", job=job.pk, layer="comp"), max_retries=100
    )
    layers = sim, render, comp, grade = [*job.layers.all(), other.layers.get()]
    reads, witness = {comp.pk: render.pk, grade.pk: comp.pk}, Witness(layers)

    def advance(share, causes):
        for grant in ledger.live_grants():
            if dice.random() < share:
                witness.end(grant, dice.choice(causes))
        ledger.cycle()
        witness.watch(reads)

    for _ in range(16):
        advance(0.6, ["succeeded"] * 4 + ["failed"])
        edited = dice.choice(layers)
        changes = {"frames": random_range(dice), "chunk": dice.randint(1, 5)}
        changes["paused"] = dice.random() < 0.3
        changes = dict(dice.sample(sorted(changes.items()), dice.randint(1, 3)))
        before = witness.wanted[edited.pk]
        started = sim.frames.exclude(grant=None)
        chunks = [numbers_in(frame.frames) for frame in started]
        report = ledger.recut(edited, keep_stale=edited != sim, **changes)
        if "frames" in changes:
            witness.want(edited, changes["frames"])
        if edited == sim:
            witness.redo_after_a_new_link(sim, before, chunks)
        after = witness.wanted[edited.pk]
        assert (report.added, report.dropped) == (len(after - before), len(before - after))
        ledger.assert_consistent()
    for each in layers:
        ledger.change(each, paused=False)
    for _ in range(100):
        advance(1, ["succeeded"])
        if not (Job.objects.filter(state="active").exists() or ledger.live_grants()):
            break
    assert witness.renders == {pk: Counter(wanted) for pk, wanted in witness.wanted.items()}
    assert set(Job.objects.values_list("state", flat=True)) == {"succeeded"}
    ledger.assert_consistent()
