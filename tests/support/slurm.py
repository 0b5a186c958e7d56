"""A private Slurm of one node. It listens on every interface, so it needs a network of its own."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import psutil

from farmsite.runtime.processes import spawn
from tests.support.farm import wait_for

PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "ip", "unshare")
PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
# Without a second address, the resolver takes the machine to have no IPv4.
LOOPBACK_ONLY = '"$0" link set lo up && "$0" address add 127.0.0.2/8 dev lo && exec "$@"'
CONFIGURATION = """
ClusterName=private
SlurmctldHost={host}(127.0.0.1)
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
MessageTimeout={timeout}
MaxArraySize=100001
MaxJobCount=200000
NodeName={host} NodeAddr=127.0.0.1 CPUs={cpus} RealMemory=65536
PartitionName=all Nodes=ALL Default=YES
"""


def missing_programs():
    return [name for name in PROGRAMS if not shutil.which(name, path=PATH)]


def has_only_loopback():
    return [name for name, link in psutil.net_if_stats().items() if link.isup] == ["lo"]


def with_only_loopback(*command):
    """The command that runs this one in a new network namespace."""
    rights = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    ip = shutil.which("ip", path=PATH) or "ip"
    return ["unshare", "--net", *rights, "sh", "-c", LOOPBACK_ONLY, ip, *map(str, command)]


class Slurm:
    def __init__(self, folder):
        self.folder = folder
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf")}
        self.daemons = {}

    def run(self, *command):
        env = os.environ | self.variables
        return subprocess.check_output(command, env=env, cwd=self.folder, text=True).strip()

    def start(self, name, *arguments):
        command = [shutil.which(name, path=PATH), *arguments]
        with (self.folder / f"{name}.log").open("ab") as log:
            how = {"env": os.environ | self.variables, "stdout": log, "stderr": log}
            self.daemons[name] = spawn(command, when_orphaned=signal.SIGKILL, **how)

    def stop(self, name):
        daemon = self.daemons.pop(name)
        family = (
            psutil.Process(daemon.pid).children(recursive=True) if daemon.poll() is None else []
        )
        daemon.terminate()
        with suppress(subprocess.TimeoutExpired):
            daemon.wait(10)
        daemon.kill()
        daemon.wait()
        for leftover in family:
            with suppress(psutil.NoSuchProcess):
                leftover.kill()

    def start_controller(self):
        self.start("slurmctld", "-D")
        self.wait_for(lambda: self._answers(6817))

    def wait_for(self, condition):
        logs = sorted(self.folder.glob("*.log"))
        return wait_for(condition, message=lambda: "\n".join(log.read_text() for log in logs))

    def _answers(self, port):
        return any(
            link.status == "LISTEN" and link.laddr.port == port for link in psutil.net_connections()
        )

    def cancel_all(self):
        """Jobs outlive the daemons."""
        if "slurmctld" not in self.daemons:
            self.start_controller()
        self.run("scancel", "--quiet", "--partition=all")
        self.wait_for(lambda: not self.run("squeue", "--noheader"))


@contextmanager
def private_slurm(folder, *, cpus, timeout=10):
    """`timeout` is the seconds for which its commands try to reach the controller."""
    assert has_only_loopback(), "Slurm may run only under `with_only_loopback`."
    slurm = Slurm(folder)
    names = {"host": socket.gethostname().partition(".")[0], "user": getpass.getuser()}
    settings = {"folder": folder, "cpus": cpus, "timeout": timeout}
    (folder / "slurm.conf").write_text(CONFIGURATION.format(**names, **settings))
    (folder / "key").touch(0o600)
    (folder / "key").write_bytes(os.urandom(128))
    files = {"socket": "munge", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
    with ExitStack() as cleanup:
        cleanup.callback(lambda: [slurm.stop(name) for name in reversed([*slurm.daemons])])
        slurm.start("munged", "-F", "--force", *(f"--{k}={folder / v}" for k, v in files.items()))
        slurm.wait_for((folder / "munge").exists)
        slurm.start_controller()
        slurm.start("slurmd", "-D")
        slurm.wait_for(lambda: slurm.run("sinfo", "--noheader", "--format=%t") == "idle")
        cleanup.callback(slurm.cancel_all)
        yield slurm
