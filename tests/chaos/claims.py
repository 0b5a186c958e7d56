"""The farm's side of the story, put in the judge's terms."""

import math
import time

from tests.chaos.judge import Attempt

# The REST API does not tell a grant's UUID, by which a run knows itself. A host's loss is
# recorded just after its grants are given up.
GRANTS = """
SELECT g.id, g.uuid::text, g.unit, g.cause, g.adopted_from_id,
       extract(epoch FROM g.granted_at)::float, extract(epoch FROM g.ended_at)::float,
       g.cause IN ('host_lost', 'killed') AND EXISTS (
           SELECT FROM farm_sessions_event e
           WHERE e.kind = 'host_lost' AND e.host_id = g.host_id
             AND e.at BETWEEN g.granted_at AND g.ended_at + interval '5 s')
FROM farm_sessions_grant g ORDER BY g.id
"""


def read_claims(farm):
    names = {job["id"]: job["name"] for job in farm.list("jobs/?page_size=1000")}
    rows = farm.list("frames/?page_size=1000")
    frames = {row["id"]: (names[row["job"]], row["layer_name"], row["number"]) for row in rows}
    check = farm.cli("check")
    return {
        # A job that was stored twice shows as two successes of each frame.
        "states": {frames[row["id"]]: row["state"] for row in rows},
        "flagged": {frames[row["id"]] for row in rows if row["overlapped"]},
        "attempts": _attempts(farm, frames),
        "check_output": f"exit {check.returncode}: {check.stdout}{check.stderr}"
        if check.returncode
        else "",
    }


def _attempts(farm, frames):
    boot = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    by_grant = {}
    for grant, uuid, unit, cause, adopted_from, granted, ended, was_lost in farm.sql(GRANTS):
        unheard = []
        if adopted_from:
            unheard = by_grant.pop(adopted_from)[1].unheard
            unheard = [(lost, min(back, granted - boot)) for lost, back in unheard]
        if was_lost:
            unheard.append((ended - boot, math.inf))
        by_grant[grant] = uuid, Attempt(frames[unit], cause, unheard)
    return dict(by_grant.values())


def count_events(farm):
    return dict(farm.sql("SELECT kind, count(*) FROM farm_sessions_event GROUP BY kind"))
