"""An agent that says only what a test tells it to, on a real socket."""

import json
import threading
from contextlib import suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from sessions import protocol


def process(uuid, **figures):
    zeros = dict.fromkeys(("memory", "peak_memory", "cores", "run_time", "log_age"), 0)
    return {"uuid": uuid, "last_line": "", "tree": [], **zeros, **figures}


def result(uuid, **fields):
    success = {"cause": "succeeded", "diagnostic": "", "exit_code": 0}
    return {"uuid": uuid, "peak_memory": 0, "run_time": 1, **success, **fields}


class ScriptedAgent:
    """Its heartbeats repeat `state`, which a test replaces whole."""

    def __init__(self, farm, name):
        self.farm = farm
        self.state = {"applied": 0, "processes": [], "ended": []}
        self.orders = []
        self._beats = 0
        self._socket = connect(
            f"ws://127.0.0.1:{farm.port}/ws/agent/",
            additional_headers={"Authorization": f"Bearer {farm.agent_token}"},
            proxy=None,
            open_timeout=60,
        ).__enter__()
        sizes = {"millicores": 4000, "memory": 2**33, "gpus": 0, "gpu_memory": 0}
        facts = {"version": "0", "platform": "linux", "tags": [], "rack": "", **sizes}
        self._send(type="hello", protocol=protocol.VERSION, name=name, secret=name, **facts)
        assert json.loads(self._socket.recv(60))["type"] == "welcome"
        threading.Thread(target=self._converse, daemon=True).start()

    def _send(self, **message):
        self._socket.send(json.dumps(message))

    def _converse(self):
        with suppress(ConnectionClosed):
            while True:
                self._beats += 1
                self.report(heartbeat={"number": self._beats, "trouble": "", **self.state})
                with suppress(TimeoutError):
                    while True:
                        self.orders.append(json.loads(self._socket.recv(0.2)))

    def report(self, **news):
        self._send(type="report", **news)

    def told(self, key):
        return [item for orders in self.orders for item in orders.get(key, [])]

    def launches(self, count):
        self.farm.wait_for(lambda: len(self.told("launch")) >= count)
        return [launch["uuid"] for launch in self.told("launch")]

    def claim(self, *, processes=(), ended=()):
        """Says that all orders so far are applied, and waits until the server has heard that."""
        applied = self.orders[-1]["number"]
        self.state = {"applied": applied, "processes": list(processes), "ended": list(ended)}
        self.be_heard()

    def be_heard(self):
        fresh = self._beats + 2
        self.farm.wait_for(lambda: any(each.get("heartbeat", 0) >= fresh for each in self.orders))

    def close(self):
        self._socket.close()
