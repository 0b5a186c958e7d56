"""A gateway on a real farm, and OpenCue's own clients pointed at it."""

import itertools
import subprocess
import sys
from pathlib import Path

import grpc
import opencue
import outline
import outline.cuerun
import pytest
from outline.modules.shell import Shell

from tests.support.farm import free_port

_numbers = itertools.count()


def start_gateway(farm, *options, user="wrangler", env=None):
    """Returns its address. It runs until the farm closes."""
    farm.token(user)
    address = f"127.0.0.1:{(port := free_port())}"
    process = farm.spawn(
        "opencue", f"--user={user}", "--host=127.0.0.1", f"--port={port}", *options, env=env
    )
    farm.wait_for(lambda: f"clients on {address}" in farm.output or process.poll() is not None)
    assert process.poll() is None, farm.output
    return address, process


def shell(name, command="true", frames="1-3", **options):
    return Shell(name, command=[command], range=frames, **options)


def refused(code, cause, call, *args, **options):
    """pycue's wrappers raise gRPC's error; its `api` raises its own, from that one."""
    with pytest.raises((grpc.RpcError, opencue.CueException)) as raised:
        call(*args, **options)
    error = raised.value if isinstance(raised.value, grpc.RpcError) else raised.value.__context__
    assert (error.code().name, cause in error.details()) == (code, True), error.details()


def states(job_or_layer):
    return [opencue.api.job_pb2.FrameState.Name(f.state()) for f in job_or_layer.getFrames()]


class Studio(grpc.UnaryUnaryClientInterceptor):
    def __init__(self, farm, address):
        self.farm, self.address = farm, address
        self.called = []
        opencue.Cuebot.setHosts([address])
        opencue.Cuebot.RpcChannel = grpc.intercept_channel(opencue.Cuebot.RpcChannel, self)

    def intercept_unary_unary(self, continuation, details, request):
        self.called.append(details.method)
        return continuation(details, request)

    def launch(self, *layers, name=None, show="demo", use_pycuerun=False, **flags):
        script = outline.Outline(
            name or f"job{next(_numbers)}", show=show, shot="sh010", user="ana"
        )
        for layer in layers or [shell("render")]:
            script.add_layer(layer)
        [job] = outline.cuerun.launch(script, use_pycuerun, pause=True, **flags)
        return job

    def layer(self, *args, **options):
        return self.launch(shell("render", *args, **options)).getLayers()[0]

    def path(self, thing):
        """Its route in the REST API."""
        return f"{type(thing).__name__.lower()}s/{int(thing.id()[-12:], 16)}/"

    def rest(self, thing):
        return self.farm.get(self.path(thing))

    def log(self, frame):
        return self.farm.get(self.path(frame) + "log/")

    def audit(self, job):
        return self.farm.list(f"audit/?job={self.rest(job)['id']}")

    def finish(self, job):
        job.resume()
        self.farm.wait_for(lambda: self.rest(job)["state"] != "active")

    def tool(self, name, *args):
        """Runs cueman or cueadmin, and returns what it printed."""
        result = subprocess.run(
            [Path(sys.executable).with_name(name), *args],
            env=self.farm.env | {"CUEBOT_HOSTS": self.address, "no_grpc_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout
