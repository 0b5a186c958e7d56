"""A job that keeps every host busy through a fault, and whose frames leave marks."""

import secrets
from collections import Counter

from tests.chaos.marks import Marks
from tests.chaos.workload import SCRIPT
from tests.failover.rig import HOSTS

RENDERED_SINCE = """
    SELECT DISTINCT host_id FROM farm_sessions_grant
    WHERE session_id = %s AND granted_at > %s AND cause = 'succeeded'
"""
ATTEMPTS = """
    SELECT uuid::text, cause, diagnostic FROM farm_sessions_grant WHERE session_id = %s
"""


class Render:
    """One frame on each host runs from first to last. Quick ones flow through the other cores."""

    def __init__(self, rig):
        self.rig, self.name = rig, f"shot-{secrets.token_hex(3)}"
        self.folder = rig.folder / self.name
        self.folder.mkdir()
        command = {"command": ["sh", SCRIPT, self.name], "min_memory": "16M"}
        long = [{"name": host, "tags": [host], "env": {"GATE": "gate"}} for host in HOSTS]
        quick = {"name": "quick", "frames": "1-5000", "env": {"NAP": "0.4", "NAPS": "1"}}
        layers = [command | layer for layer in (*long, quick | {"dispatch_order": 1})]
        job = {"name": self.name, "workdir": str(self.folder), "max_retries": 0, "layers": layers}
        self.id = rig.client.submit(job)["id"]
        self.wait_for_progress()

    def wait_for_progress(self):
        """Until each host has rendered a frame that was booked from now on."""
        since = self.rig.now()
        self.rig.wait_for(lambda: len(self.rig.sql(RENDERED_SINCE, [self.id, since])) == len(HOSTS))

    def finish(self):
        """Eat the frames that still wait, and let the others end."""
        client = self.rig.client
        eating = client.frame_command("eat", job=self.id, state=["waiting"])
        client.wait_for_command(eating["id"], timeout=120)
        (self.folder / "gate").touch()
        job = client.wait(self.id, timeout=120)
        assert job["state"] == "succeeded", self.attempts()
        self.succeeded = job["counts"]["succeeded"]
        self.runs = Marks(self.folder / "marks").read_on().runs

    def attempts(self):
        return self.rig.sql(ATTEMPTS, [self.id])

    def starts(self):
        """How often each frame's command began, by layer and number."""
        starts = Counter()
        for run in self.runs.values():
            starts[run.frame[1:]] += run.starts
        return starts

    def assert_each_frame_ran_once(self):
        unmatched = {(uuid, "succeeded", "") for uuid in self.runs} ^ set(self.attempts())
        assert not unmatched, unmatched
        assert all(run.finished for run in self.runs.values())
        assert list(self.starts().values()) == [1] * self.succeeded
        assert {(host, 1) for host in HOSTS} < self.starts().keys()


def submit_news(rig, *, through):
    """Submit a job to one server, for an open page to show. Returns its name."""
    name = f"news-{secrets.token_hex(3)}"
    layer = {"name": "never", "command": ["true"]}
    rig.client_of(through).submit({"name": name, "paused": True, "layers": [layer]})
    return name
