"""A chaos run: acts that each lose one host, disturb the others and then strike the server.

The seed fixes the jobs and the faults, but not the moment at which each lands.
"""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from http.client import HTTPException
from random import Random
from types import SimpleNamespace

import psutil

from tests.chaos import workload
from tests.chaos.claims import (
    count_events,
    count_slots,
    read_claims,
    read_outputs,
    under_their_grants,
)
from tests.chaos.faults import BRIEF_HOST_FAULTS, HOST_FAULTS, SERVER_ROLES, Rig, processes_in
from tests.chaos.judge import Evidence, judge
from tests.chaos.marks import Marks
from tests.support.farm import Farm
from tests.support.files import sha, upload_to

PATIENCE = 150  # Seconds that the farm gets for any one step.
CORES = 12
KILLS = [("kill", role) for role in SERVER_ROLES]
FREEZES = [("freeze", role) for role in SERVER_ROLES]


@dataclass(frozen=True)
class Size:
    hosts: int
    host_timeout: int
    acts: int
    host_faults: int  # Brief ones in each act, beside the long one.
    server_faults: int  # In each act.
    server_deck: list
    frames_per_fault: int


SHORT = Size(3, 4, 1, 5, 4, KILLS, 40)
LONG = Size(4, 6, 10, 6, 3, [*KILLS, *FREEZES, ("kill", "everything")], 100)


def _deal(random, cards):
    """In random order, but each once before any comes again."""
    while True:
        yield from random.sample(cards, len(cards))


class Chaos:
    def __init__(self, folder, seed, size, say=print):
        self.size, self.say = size, say
        self.random = Random(seed)
        timeout = {"FARM_HOST_TIMEOUT": str(size.host_timeout)}
        self.farm = Farm(folder.resolve(), env=timeout, agent=False)
        self.hosts = [f"host-{number}" for number in range(size.hosts)]
        self.rig = Rig(self.farm, self.hosts, CORES)
        cuts = Random(seed)
        for cable in self.rig.cables.values():
            cable.allowance = lambda: cuts.randrange(300_000, 4_000_000)
            cable.bytes_a_second = 4e6  # Slow enough for the faults to meet transfers.
        self.work = self.farm.folder / "work"
        self.work.mkdir()
        self.marks = Marks(self.work / "marks")
        self.marks.path.touch()
        self.slot_marks = Marks(self.work / "slot-marks")
        self.slot_marks.path.touch()
        self.jobs, self.stored, self.faults = [], {}, Counter()
        self.inputs = {}  # By travelling job: the hash of each path.
        self.edits, self.approvals = {}, {}  # By layer: when answered, and when asked for.
        self._cues = []  # Each a frame, and the request to make once it has begun.
        self._shots = 0
        self._losses = _deal(self.random, HOST_FAULTS)
        self._host_faults = _deal(self.random, BRIEF_HOST_FAULTS)
        self._server_faults = _deal(self.random, size.server_deck)
        self._mends = {}  # By victim: when, and how.
        self._user = ThreadPoolExecutor(1)  # Its requests race with the faults.
        self._requests = []
        self._is_over = False
        self._began = time.monotonic()

    def run(self):
        """Returns the judge's findings and the run's figures."""
        try:
            self.farm.start()
            for host in self.hosts:
                self.rig.start_agent(host)
            for limit in workload.LIMITS:
                self.farm.post("limits/", limit)
            self._wait("the hosts to connect", self._hosts_are_up)
            for act in range(self.size.acts):
                self._act(act)
            return self._conclude()
        finally:
            self._is_over = True
            self.rig.close()
            self._user.shutdown(cancel_futures=True)

    def _act(self, act):
        victim = self.random.choice(self.hosts)
        hostages = self._take_hostages(act, victim)
        staying, moving = ([f for f in hostages if f[1] == name] for name in ("stays", "moves"))
        self._feed()
        kind = next(self._losses)
        self._note(f"long {kind}", victim)
        bring_back = getattr(self.rig, kind)(victim)

        others = _deal(self.random, [host for host in self.hosts if host != victim])
        for _ in range(self.size.host_faults):
            self._disturb_host(next(others))
        self._wait(
            f"the frames of {victim} to start elsewhere",
            lambda: all(self.marks.of(frame)[-1].host != victim for frame in moving),
        )
        stray, *_, successor = self.marks.of((f"open-{act}", "moves", 1))
        self._wait("the lost frame to show life", lambda: stray.last > successor.first)
        bring_back()

        for _ in range(self.size.server_faults):
            self._strike_server()
        self._wait(f"{victim} to stop its stray", lambda: not psutil.pid_exists(stray.pid))
        (self.work / f"gate-{act}").touch()
        self._wait("the adopted frames to end", lambda: set(staying) <= self.marks.finished_frames)

    def _take_hostages(self, act, victim):
        jobs = workload.hostages(act, victim)
        for job in jobs:
            self._submit(job)
        frames = [(job["name"], layer["name"], 1) for job in jobs for layer in job["layers"]]
        self._wait(f"long frames to start on {victim}", lambda: all(map(self.marks.of, frames)))
        self._wait_for_requests()
        for job in jobs:
            for layer in self.stored[job["name"]]["layers"]:
                if layer["name"] == "moves":
                    self._later(self._insist, "PATCH", f"layers/{layer['id']}/", {"tags": []})
        self._wait_for_requests()
        return frames

    def _disturb_host(self, host):
        self._wait(f"{host} to be mended", lambda: host not in self._mends)
        self._feed()
        kind = next(self._host_faults)
        self._note(f"brief {kind}", host)
        self._mend_soon(host, getattr(self.rig, kind)(host))

    def _strike_server(self):
        kind, role = next(self._server_faults)
        if role == "everything":
            self._wait("the last faults to be mended", lambda: not self._mends)
            self._feed()
            self._note("kill everything")
            self.rig.kill_everything()()
            return
        self._wait(f"{role} to be mended", lambda: role not in self._mends)
        self._feed()
        if role == "commands":
            self._later(self._kill_frames, f"shot-{self._shots - 1}")
        process = self._wait(f"{role} to run", lambda: self.rig.server(role))
        self._note(f"{kind} {role}")
        self._mend_soon(role, getattr(self.rig, f"{kind}_server")(process))

    def _feed(self):
        """A job for each fault, and no faster than they are rendered: both last the whole run."""
        size = self.size
        done = workload.frame_count([job for job in self.jobs if "shot" in job["name"]][:-5])
        self._wait("frames to be rendered", lambda: len(self.marks.finished_frames) >= done)
        job = workload.shot(self.random, self._shots, size.frames_per_fault, size.host_timeout)
        self._submit(job)
        if self._shots % 2 == 0:
            self._submit(*workload.trip(self.random, self._shots // 2, self.marks.path))
        else:
            self._submit_and_edit(self._shots // 2)
        self._shots += 1
        until = time.monotonic() + self.random.uniform(0.2, 1)
        self._wait("a pause", lambda: time.monotonic() > until)

    def _submit_and_edit(self, number):
        """Its range changes once its movie has begun or, for every second job, in mid-render."""
        job = workload.cut(self.random, number)
        name = job["name"]
        self._submit(job)
        cue = (name, "render", 2) if number % 2 else (name, "movie", 1)
        self._cues.append((cue, partial(self._edit, name)))
        self._cues.append(((name, "comp", 9), partial(self._approve, name)))

    def _edit(self, name):
        for layer in self.stored[name]["layers"][:2]:
            self._insist("PATCH", f"layers/{layer['id']}/", {"frames": workload.NEW_RANGE})
            self.edits[name, layer["name"]] = time.clock_gettime(time.CLOCK_BOOTTIME)

    def _approve(self, name):
        time.sleep(1)  # So that the layer is often ready before it is approved.
        layer = self.stored[name]["layers"][-1]
        self.approvals[name, layer["name"]] = time.clock_gettime(time.CLOCK_BOOTTIME)
        self._insist("POST", f"layers/{layer['id']}/approve/", {})

    def _note(self, fault, victim=""):
        self.faults[fault] += 1
        seconds, frames = time.monotonic() - self._began, len(self.marks.finished_frames)
        self.say(f"{seconds:6.1f} s {frames:6} frames  {fault} {victim}".rstrip())

    def _mend_soon(self, victim, mend):
        seconds = self.random.uniform(0.05, 0.5) * self.size.host_timeout
        self._mends[victim] = time.monotonic() + seconds, mend

    def _wait(self, what, condition):
        deadline = time.monotonic() + PATIENCE
        while True:
            for victim, (due, mend) in list(self._mends.items()):
                if due < time.monotonic():
                    del self._mends[victim]
                    mend()
            while self._requests and self._requests[0].done():
                self._requests.pop(0).result()
            self.marks.read_on()
            for cue in [cue for cue in self._cues if self.marks.of(cue[0])]:
                self._cues.remove(cue)
                self._later(cue[1])
            if value := condition():
                return value
            assert time.monotonic() < deadline, f"Waited {PATIENCE} s for {what}."
            time.sleep(0.1)

    def _later(self, request, *arguments):
        self._requests.append(self._user.submit(request, *arguments))

    def _wait_for_requests(self):
        self._wait("the API to answer", lambda: not self._requests)

    def _insist(self, method, path, body, headers=None, user="admin"):
        while not self._is_over:
            with suppress(OSError, HTTPException):
                reply = self.farm.request(method, path, body, headers=headers, user=user)
                if reply.status_code < 500:
                    assert reply.status_code < 300, f"{path}: {reply.text}"
                    return reply.json() if reply.content else None
            time.sleep(0.3)
        return None

    def _submit(self, job, inputs=None):
        self.jobs.append(job)
        if inputs:
            self.inputs[job["name"]] = {path: sha(data) for path, data in inputs.items()}
        self._later(self._post_job, deepcopy(job), inputs)

    def _post_job(self, job, inputs):
        if inputs:
            patient = SimpleNamespace(api=self._insist, post=partial(self._insist, "POST"))
            job["inputs"] = upload_to(patient, inputs)
        for layer in job["layers"]:
            layer["frames"] = layer.pop("was", layer["frames"])
            for entry in layer.get("depends", ()):
                if "job" in entry:
                    entry["job"] = self.stored[entry["job"]]["id"]
        job["workdir"] = str(self.work)
        once = {"Idempotency-Key": job["name"]}
        self.stored[job["name"]] = self._insist("POST", "jobs/", job, once)

    def _kill_frames(self, name):
        self._insist("POST", f"jobs/{self.stored[name]['id']}/kill-frames/", {"reason": "chaos"})

    def _hosts_are_up(self):
        return [host["state"] for host in self.farm.list("hosts/")] == ["up"] * len(self.hosts)

    def _is_settled(self):
        time.sleep(0.4)
        return (
            self.farm.is_healthy()
            and not self.farm.get("jobs/?state=active&page_size=1")["results"]
            and self._hosts_are_up()
            # A host's late results decide which frames are flagged.
            and not any(self.farm.folder.glob("agent-*/frames/*.journal"))
            and not any(self.farm.folder.glob("agent-*/private/*.tree"))
            and not self.farm.sql("SELECT 1 FROM farm_sessions_report")
            and not self.farm.sql("SELECT 1 FROM farm_sessions_slot WHERE ended_at IS NULL")
        )

    def _leftovers(self, folder):
        _, alive = psutil.wait_procs(processes_in(folder), timeout=10)
        return [f"{process.pid} {process.cmdline()} was left running" for process in alive]

    def _conclude(self):
        self._wait("the last faults to be mended", lambda: not self._mends)
        self._wait_for_requests()
        self._wait("every job to finish", self._is_settled)
        self._wait_for_requests()
        leftovers = self._leftovers(self.work)
        claims, events = read_claims(self.farm), count_events(self.farm)
        slot_figures = count_slots(self.farm)
        travelling = {name: self.stored[name]["id"] for name in self.inputs}
        claims |= {"inputs": self.inputs, "outputs": read_outputs(self.farm, travelling)}
        self.rig.stop()
        leftovers += self._leftovers(self.farm.folder)
        runs = under_their_grants(self.marks.read_on().runs, claims["attempts"])
        claims["slots"] = self.slot_marks.read_on().runs
        claims |= {"edits": self.edits, "approvals": self.approvals}
        evidence = Evidence(self.jobs, workload.LIMITS, CORES, runs, **claims, leftovers=leftovers)
        fenced = [run for run in runs.values() if evidence.fences[run.frame[0]]]
        paused = [
            attempt
            for attempt in evidence.attempts.values()
            if attempt.unheard and evidence.fences[attempt.frame[0]] is None
        ]
        return judge(evidence), {
            "frames": len(evidence.states),
            "runs": len(runs),
            "faults": self.faults.total(),
            "lost hosts": events.get("host_lost", 0),
            "adoptions": events.get("adopted", 0),
            "flagged frames": len(evidence.flagged),
            "real overlaps": len(evidence.overlaps()),
            "fenced runs cut short": sum(not run.finished for run in fenced),
            "paused runs adopted": sum(attempt.cause == "succeeded" for attempt in paused),
            "paused runs dropped": sum(attempt.cause != "succeeded" for attempt in paused),
            **slot_figures,
            "ranges changed": len(self.edits),
            "movies made again": sum(
                len(self.marks.of((name, "movie", 1))) > 1 for name, _ in self.approvals
            ),
            "outputs that travelled": sum(map(len, evidence.outputs.values())),
            "transfers cut": sum(cable.transfers_cut for cable in self.rig.cables.values()),
        }
