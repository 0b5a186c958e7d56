"""Machines on a private switch. Each is a network namespace, with no way out to a real network."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from farmsite.home import is_root
from farmsite.runtime.processes import spawn

# Keeps a namespace alive, and hands out its sockets to the test, which stays outside.
KEEPER = """
import socket, sys
socket.sethostname(sys.argv[1])
line = socket.socket(fileno=int(sys.argv[2]))
line.send(b".")
while line.recv(1):
    with socket.socket() as made:
        socket.send_fds(line, [b"."], [made.fileno()])
"""
AS_OWNER = [] if is_root() else ["--map-root-user"]


def find_program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")


def why_unavailable():
    if sys.platform != "linux":
        return "network namespaces need Linux"
    assert find_program("ip"), "ip is missing; scripts/test installs it."
    veth = [find_program("ip"), "link", "add", "name", "one", "type", "veth", "peer", "name", "two"]
    tried = subprocess.run(["unshare", *AS_OWNER, "--net", *veth], capture_output=True, text=True)
    return tried.returncode and f"this account cannot make namespaces: {tried.stderr.strip()}"


class Namespace:
    def __init__(self, name, unshare):
        self.name = name
        self._line, theirs = socket.socketpair()
        with theirs:
            keeper = [sys.executable, "-IS", "-c", KEEPER, name, str(theirs.fileno())]
            command = [*unshare, "--net", "--uts", *keeper]
            self.keeper = subprocess.Popen(command, pass_fds=[theirs.fileno()])
        assert self._line.recv(1), f"Could not make the namespace {name}."
        user = [] if is_root() else ["--user", "--preserve-credentials"]
        self.enter = ["nsenter", f"--target={self.keeper.pid}", *user, "--net", "--uts"]

    def ip(self, *commands):
        batch = [*self.enter, find_program("ip"), "-batch", "-"]
        subprocess.run(batch, input="\n".join(commands), text=True, check=True)

    def close(self):
        """Ends all that runs in it, such as frames that outlived their agent."""
        own = Path(f"/proc/{self.keeper.pid}/ns/net").readlink()
        assert own != Path("/proc/self/ns/net").readlink()
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                if Path(f"/proc/{process.pid}/ns/net").readlink() == own:
                    process.kill()
        self._line.close()
        self.keeper.wait()


class Switch(Namespace):
    def __init__(self):
        super().__init__("switch", ["unshare", *AS_OWNER])
        self.ip("link add name bridge0 type bridge", "link set bridge0 up")


class Machine(Namespace):
    def __init__(self, switch, name, address):
        super().__init__(name, [*switch.enter, "unshare"])
        self.switch, self.address = switch, address
        switch.ip(f"link add name {name} up type veth peer name eth0 netns {self.keeper.pid}")
        self.ip("link set lo up", f"address add {address}/24 dev eth0", "link set eth0 up")
        self.plug_in()
        any_port = "echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start"
        subprocess.run([*self.enter, "sh", "-c", any_port], check=True)

    def plug_in(self):
        self.switch.ip(f"link set dev {self.name} master bridge0")

    def unplug(self):
        """Its packets are dropped. No socket is closed, and neither end is told."""
        self.switch.ip(f"link set dev {self.name} nomaster")

    def command(self, *command, account=None):
        """Runs as the test's own account; only root can give another."""
        own = ["unshare", f"--map-user={os.getuid()}", f"--map-group={os.getgid()}"]
        become = ["setpriv", "--pdeathsig=TERM"]
        if account:
            become += [f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]
        return [*self.enter, *([] if is_root() else own), *become, *map(str, command)]

    def start(self, *command, log, account=None, **options):
        with log.open("ab") as file:
            return spawn(
                self.command(*command, account=account),
                when_orphaned=signal.SIGTERM,
                **{"stdout": file, "stderr": file, "cwd": "/", **options},
            )

    def dial(self, address, timeout=60, source_address=None):
        """Like `socket.create_connection`, from this machine."""
        self._line.send(b".")
        _, [descriptor], _, _ = socket.recv_fds(self._line, 1, 1)
        made = socket.socket(fileno=descriptor)
        try:
            made.settimeout(timeout)
            made.connect(address)
        except OSError:
            made.close()
            raise
        return made

    def callers(self, port):
        """How many connections to this port are established."""
        lines = Path(f"/proc/{self.keeper.pid}/net/tcp").read_text().splitlines()
        rows = [line.split() for line in lines]
        return sum(row[1].endswith(f":{port:04X}") and row[3] == "01" for row in rows)


def signal_family(process, number):
    """A process and all its descendants."""
    parent = psutil.Process(process.pid)
    for member in [parent, *parent.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.send_signal(number)
