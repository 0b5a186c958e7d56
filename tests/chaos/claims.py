"""The farm's side of the story, put in the judge's terms."""

import math
import time
from collections import defaultdict

from tests.chaos.judge import CLOCK_STEP, Attempt, Output
from tests.support.files import files_on

# The REST API does not tell a grant's UUID, by which a run knows itself. A host's loss is
# recorded just after its grants are given up.
GRANTS = """
SELECT g.id, g.uuid::text, g.unit, g.cause, g.adopted_from_id,
       extract(epoch FROM g.granted_at)::float, extract(epoch FROM g.ended_at)::float,
       g.cause IN ('host_lost', 'killed') AND EXISTS (
           SELECT FROM farm_sessions_event e
           WHERE e.kind = 'host_lost' AND e.host_id = g.host_id
             AND e.at BETWEEN g.granted_at AND g.ended_at + interval '5 s'),
       (SELECT name FROM farm_sessions_host WHERE id = g.host_id)
FROM farm_sessions_grant g ORDER BY g.id
"""
DROPPED = """
SELECT f.id, layer.job_id AS job, layer.name, f.number, f.overlapped
FROM layers_frame f JOIN layers_layer layer ON layer.id = f.layer_id WHERE f.dropped <> 0
"""
LOSSES = """
SELECT host.name, extract(epoch FROM e.at)::float
FROM farm_sessions_event e JOIN farm_sessions_host host ON host.id = e.host_id
WHERE e.kind = 'host_lost'
"""
# A UUID starts with its millisecond. Grants that a slot got together were queued, all but one.
SLOTS = """
SELECT (SELECT sum(succeeded - 1) FROM farm_sessions_slot WHERE warm AND succeeded > 0),
       count(*) - count(DISTINCT (slot_id, left(uuid::text, 13)))
FROM farm_sessions_grant WHERE slot_id IS NOT NULL
"""


def read_claims(farm):
    names = {job["id"]: job["name"] for job in farm.list("jobs/?page_size=1000")}
    rows = farm.list("frames/?page_size=1000")
    frames = {row["id"]: (names[row["job"]], row["layer_name"], row["number"]) for row in rows}
    flagged = {frames[row["id"]] for row in rows if row["overlapped"]}
    for pk, job, layer, number, overlapped in farm.sql(DROPPED):
        frames[pk] = names[job], layer, number
        flagged |= {frames[pk]} if overlapped else set()
    check = farm.cli("check")
    return {
        # A job that was stored twice shows as two successes of each frame.
        "states": {frames[row["id"]]: row["state"] for row in rows},
        "flagged": flagged,
        "attempts": _attempts(farm, frames),
        "losses": [(host, at - _boot()) for host, at in farm.sql(LOSSES)],
        "check_output": f"exit {check.returncode}: {check.stdout}{check.stderr}"
        if check.returncode
        else "",
    }


def read_outputs(farm, jobs):
    """By job's name, and then by path."""
    return {
        name: {path: Output.of(data) for path, data in files_on(farm, job_id, "output").items()}
        for name, job_id in jobs.items()
    }


def _boot():
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)


def _attempts(farm, frames):
    boot = _boot()
    by_grant = {}
    for grant, uuid, unit, cause, adopted_from, granted, ended, was_lost, host in farm.sql(GRANTS):
        unheard = []
        if adopted_from:
            unheard = by_grant.pop(adopted_from)[1].unheard
            unheard = [(lost, min(back, granted - boot)) for lost, back in unheard]
        if was_lost:
            unheard.append((ended - boot, math.inf))
        booked_at = int(uuid[:13].replace("-", ""), 16) / 1000 - boot
        by_grant[grant] = uuid, Attempt(frames[unit], cause, unheard, host, booked_at)
    return dict(by_grant.values())


def under_their_grants(runs, attempts):
    """A worker's run belongs to the last grant of its frame that its host had been given."""
    grants = defaultdict(list)
    for uuid, attempt in attempts.items():
        grants[attempt.frame, attempt.host].append((attempt.booked_at, uuid))
    named = {}
    for run in runs.values():
        if run.uuid.startswith("worker-"):
            given = (g for g in grants[run.frame, run.host] if g[0] < run.began_at + CLOCK_STEP)
            _, run.uuid = max(given, default=(0, run.uuid))
        if run.uuid in named:
            run.starts += named[run.uuid].starts
        named[run.uuid] = run
    return named


def count_slots(farm):
    [(warm, queued)] = farm.sql(SLOTS)
    return {"frames in a warm slot": warm, "queued frames": queued}


def count_events(farm):
    return dict(farm.sql("SELECT kind, count(*) FROM farm_sessions_event GROUP BY kind"))
