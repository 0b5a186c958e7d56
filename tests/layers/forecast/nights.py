"""Seeded farms as plain values, and their nights as the planner itself would run them."""

import random
from collections import Counter
from heapq import heappop, heappush

from layers.forecast.farm import Farm, LayerLeft, Pace, Wait
from layers.forecast.times import ChunkTimes
from sessions.planner.alarms import next_alarm
from sessions.planner.moves import apply, revise
from sessions.planner.planning import plan
from sessions.planner.preemption import choose_victims
from sessions.planner.results import Clocks
from sessions.planner.views import (
    Candidate,
    DemandView,
    HostView,
    LimitView,
    PoolView,
    SessionView,
    Shape,
    Size,
    Snapshot,
)

GB = 2**30
NOW = 1_900_000_000.0


def random_farm(seed, *, hosts, jobs, frames, spread=0.0):
    """Jobs of one layer or two, of up to so many frames, in pools of every mode."""
    dice = random.Random(seed)
    kinds = [(16, 64, ()), (32, 128, ()), (32, 128, ("houdini",))]
    views = [
        HostView(key, f"node{key}", Size(cores * 1000, memory * GB), tags=frozenset(tags))
        for key in range(1, hosts + 1)
        for cores, memory, tags in [kinds[-key % 3]]
    ]
    pools = {
        key: PoolView(key, mode, weight=dice.choice([1, 2]), mode=mode)
        for key, mode in enumerate(["fifo", "fair", "deadline"], 1)
    }
    sessions, demands, layers = {}, {}, {}
    for job_id in range(1, jobs + 1):
        sessions[job_id] = SessionView(
            job_id,
            dice.choice(list(pools)),
            priority=dice.choice([50, 50, 50, 70]),
            started_at=NOW - 1000 + job_id,
            deadline=NOW + dice.uniform(3600, 36000),
            max_millicores=dice.choice([None, None, None, 4000 * (hosts + 1)]),
        )
        count = dice.randint(frames // 4 + 1, frames)
        for order in range(dice.randint(1, 2)):
            key, cores = 10 * job_id + order, dice.choice([2, 4, 4, 8])
            need = Size(cores * 1000, dice.randint(1, 4 * cores) * GB)
            shape = Shape.of(need, dice.choice([[], [], [], ["houdini"]]))
            limit_ids = dice.choice([(), (), (), (), (1,)])
            demands[key] = DemandView(key, job_id, shape, 0, limit_ids=limit_ids)
            waits = [Wait(job_id, key - 1)] if order else []
            if waits and dice.random() < 0.5:
                waits = [Wait(job_id, key - 1, chunks=count, first=1, last=count)]
            pace = Pace(dice.uniform(60, 1500), spread)
            layers[key] = LayerLeft(key, job_id, "render", count, count, pace=pace, waits=waits)
    limits = {1: LimitView(1, "nuke", 2 * hosts)}
    return Farm(Snapshot(NOW, views, pools, sessions, demands, limits), layers)


def real_finishes(farm):
    """By job. Frames take the forecast's times, and a cycle runs at each end and each alarm."""
    given, layers = farm.snapshot, farm.layers
    view = revise(given, demands=dict.fromkeys(given.demands))
    done, live, ends, finishes = Counter(), {}, [], {}
    now, clocks, serial = given.now, Clocks(), 0

    chunks = sum(layer.chunks for layer in layers.values())

    def ready(layer, running):
        free = layer.chunks
        for wait in layer.waits:
            upstream = done[wait.layer_id]
            free = upstream if wait.chunks else free * (upstream == layers[wait.layer_id].chunks)
        return free - done[layer.id] - running

    while done.total() < chunks:
        demands, heads = {}, {}
        for key, layer in layers.items():
            demand = view.demands.get(key, given.demands[key])
            waiting = ready(layer, demand.granted)
            heads[key] = done[key] + demand.granted, 1
            if waiting != demand.waiting:
                demands[key] = demand._replace(waiting=waiting)
        view = revise(view, demands=demands, sessions=given.sessions, now=now, queue_heads=heads)
        planned = plan(view, clocks)
        clocks = planned.clocks
        candidates = (
            Candidate(key, each.session_id, each.demand_id, key, each.host_id, at, each.size)
            for key, (each, at) in live.items()
        )
        victims = choose_victims(view, planned, candidates) if planned.claims else []
        ended = [live.pop(victim.grant_id)[0] for victim in victims]
        for booking in planned.bookings:
            serial += 1
            live[serial] = booking, now
            layer = layers[booking.demand_id]
            left = layer.chunks - heads[layer.id][0]
            heads[layer.id] = heads[layer.id][0] + 1, 1
            seconds, _ = ChunkTimes(layer, layer.pace).next(1, left, 1, 1)
            heappush(ends, (now + seconds, serial))
        if not (victims or planned.more):
            alarm = next_alarm(revise(view, now=now + 0.001), clocks) + 0.002
            now = min(ends[0][0], alarm)
        while ends and ends[0][0] <= now + 0.001:
            if grant := live.pop(heappop(ends)[1], None):
                ended.append(grant[0])
                done[grant[0].demand_id] += 1
                finishes[grant[0].session_id] = now
        view = apply(view, planned.bookings, ended)
    return finishes
