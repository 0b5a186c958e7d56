"""The server's side of the agent protocol, small enough for a test to steer."""

import base64
import json
import signal
import subprocess
import threading
import time
import uuid
from collections import defaultdict
from contextlib import suppress

import psutil
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from farmsite.agent.runner.unix import parents, wrapper
from sessions.protocol import MAX_MESSAGE_BYTES
from tests.support.database import clean_environment
from tests.support.farm import FARM, remove_scratch, wait_for

TOKEN = "the-agents-token"
LAUNCH = {
    "workdir": "",
    "env": {},
    "user": "ana",
    "label": "test",
    "millicores": 1000,
    "memory": 256 << 20,
    "gpus": 0,
    "outputs": [],
    "output_check": "fresh",
    "log_rules": [],
    "fence": False,
    "timeout": 0,
    "timeout_llu": 0,
}


class Server:
    def __init__(self, folder, host_timeout=60):
        self.folder = folder
        self.home = folder / "agent"
        self.host_timeout = host_timeout
        self.acknowledges = self.confirms = True
        self.refusal = None
        self.refuses_connections = False
        self.wanted = set()  # The grants that it resumes.
        self.hellos, self.heartbeats, self.started, self.held = [], [], [], []
        self.results = defaultdict(list)
        self.chunks = defaultdict(dict)
        self.closed = {}
        self.faults = []
        self.agents, self.grants = [], set()
        self.launched_at = {}
        self.socket = None
        self._number = 0
        self._lock = threading.Lock()
        self._server = serve(
            self._serve, "127.0.0.1", 0, process_request=self._admit, max_size=MAX_MESSAGE_BYTES
        )
        self.url = f"http://127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def _admit(self, socket, request):
        if self.refuses_connections:
            return socket.respond(503, "")
        is_known = request.headers.get("Authorization") == f"Bearer {TOKEN}"
        return None if is_known and request.path == "/ws/agent/" else socket.respond(403, "")

    def _serve(self, socket):
        with suppress(ConnectionClosed):
            hello = json.loads(socket.recv())
            if self.refusal:
                socket.send(json.dumps({"type": "refusal", "reason": self.refusal}))
                return
            times = {"heartbeat_interval": 0.2, "host_timeout": self.host_timeout}
            socket.send(json.dumps({"type": "welcome", **times}))
            self.socket, self._number = socket, 0
            self.hellos.append(hello)
            for message in socket:
                self._take(json.loads(message))

    def _take(self, report):
        self.started += report.get("started", [])
        self.held += report.get("held", [])
        for chunk in report.get("logs", []):
            data = base64.b64decode(chunk["data"])
            if self.chunks[chunk["uuid"]].setdefault(chunk["offset"], data) != data:
                self.faults.append(f"the chunk at {chunk['offset']} changed")
        for result in report.get("results", []):
            self.results[result["uuid"]].append(result)
        self.closed |= {each["uuid"]: each["diagnostic"] for each in report.get("closed", [])}
        if "results" in report and self.acknowledges:
            self.order(acknowledged=[result["uuid"] for result in report["results"]])
        if "heartbeat" in report:
            if self.confirms:
                beat = report["heartbeat"]
                paused = {each["uuid"] for each in beat["processes"] if each.get("paused")}
                self.order(heartbeat=beat["number"], resume=list(paused & self.wanted))
            self.heartbeats.append(report["heartbeat"])

    def order(self, **orders):
        with self._lock:
            self._number += 1
            self.socket.send(json.dumps({"type": "orders", "number": self._number, **orders}))
            return self._number

    def launch(self, command, **settings):
        launch = self.new_launch(command, **settings)
        self.order(launch=[launch])
        return launch["uuid"]

    def new_launch(self, command, **settings):
        grant = str(uuid.uuid4())
        self.grants |= {grant, settings.get("slot", grant)}
        self.launched_at[grant] = time.monotonic()
        return {**LAUNCH, "uuid": grant, "command": command, **settings}

    def stop(self, grant, grace=30):
        self.order(stop=[{"uuid": grant, "grace": grace}])

    def wait_for(self, condition):
        return wait_for(condition, 60, lambda: f"timed out; the agent said:\n{self.output}")

    def result(self, grant):
        return self.wait_for(lambda: self.results[grant])[0]

    def run(self, command, **settings):
        """The result, with the log added."""
        grant = self.launch(command, **settings)
        return {**self.result(grant), "log": self.log(grant)}

    def begin(self, command, **settings):
        """Launch a shell command, and wait until it prints `ready`."""
        grant = self.launch(command, **settings)
        self.wait_for(lambda: b"ready" in self.log(grant))
        return grant

    def log(self, grant):
        log = bytearray()
        for offset, data in sorted(self.chunks[grant].copy().items()):
            assert offset == len(log)
            log += data
        return bytes(log)

    def heartbeat(self):
        """One that reflects every order so far."""
        number, seen = self.order(), len(self.heartbeats)
        return self.wait_for(
            lambda: next((b for b in self.heartbeats[seen:] if b["applied"] >= number), None)
        )

    @property
    def output(self):
        return (self.folder / "agent.log").read_text()

    def start_agent(self, *flags, env=None, wait=True, prefix=()):
        login = {"FARM_URL": self.url, "FARM_TOKEN": TOKEN, "FARM_HOME": str(self.folder / "farm")}
        command = [FARM, "agent", "--name=box", f"--home={self.home}", "--cores=4", *flags]
        connections = len(self.hellos)
        with (self.folder / "agent.log").open("ab") as log:
            agent = subprocess.Popen(
                [*prefix, *command], env=clean_environment() | login | (env or {}), stderr=log
            )
        self.agents.append(agent)
        if wait:
            self.wait_for(lambda: len(self.hellos) > connections)
            self.heartbeat()
        return agent

    def end_agent(self, how=signal.SIGKILL):
        self.agents[-1].send_signal(how)
        return self.agents[-1].wait(60)

    def parent(self):
        """The frames' parent that the latest agent started."""
        children = psutil.Process(self.agents[-1].pid).children()
        [parent] = [each for each in children if parents.PROGRAM in each.cmdline()]
        return parent

    def close(self):
        for agent in self.agents:
            agent.kill()
            agent.wait()
        for process in processes_of(*self.grants):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._server.shutdown()
        remove_scratch(self.folder)
        assert not self.faults
        assert "Traceback" not in self.output, self.output


def processes_of(*grants):
    """A slot's own commands are marked with a longer name, which begins with its uuid."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(wrapper.MARKER, "").partition("_")[0] in grants:
                found.append(process)
    return found


def is_paused(*grants):
    try:
        states = {process.status() for process in processes_of(*grants)}
    except psutil.NoSuchProcess:
        return False
    # A shell that is stopped in the middle of `vfork` counts as waiting for the disk.
    return states - {psutil.STATUS_DISK_SLEEP} == {psutil.STATUS_STOPPED}


class Slot:
    """Launches frames of one layer, numbered from 1, as the server does."""

    def __init__(self, server, command, *, worker=False, warm=None, **settings):
        self.server, self.command, self.is_worker = server, command, worker
        self.uuid, self.settings, self.frame = str(uuid.uuid4()), settings, 0
        self.warm = {"revision": "1", **(warm or {})} if worker or warm else None

    def new_launch(self, **settings):
        self.frame += 1
        settings = {"env": {"FARM_FRAME": str(self.frame)}, **self.settings, **settings}
        if self.warm:
            line = {"line": f"{self.frame} {self.frame} 1"} if self.is_worker else {}
            settings["warm"] = self.warm | line
        return self.server.new_launch(self.command, slot=self.uuid, **settings)

    def launch(self, queued=0, **settings):
        """The grants of one frame, and of those queued behind it."""
        launches = [self.new_launch(queued=n > 0, **settings) for n in range(queued + 1)]
        self.server.order(launch=launches)
        return [launch["uuid"] for launch in launches]

    def run(self, **settings):
        [grant] = self.launch(**settings)
        return {**self.server.result(grant), "log": self.server.log(grant).decode()}

    def close(self):
        """Returns why its teardown failed."""
        self.server.order(close=[self.uuid])
        self.server.wait_for(lambda: self.uuid in self.server.closed)
        assert not processes_of(self.uuid)
        return self.server.closed[self.uuid]
