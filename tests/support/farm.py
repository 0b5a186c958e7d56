"""A real `farm up` in a home of its own, driven as its users drive it."""

import hashlib
import json
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import psycopg

from farmsite.home import socket_directory
from farmsite.runtime.processes import spawn
from tests.support.database import clean_environment, seed_database

FARM = str(Path(sys.executable).with_name("farm"))
ROLES = ("artist", "wrangler", "admin")
ADD_USER = """
    INSERT INTO farm_access_user (username, role, is_staff, is_superuser, is_active, password,
                                  first_name, last_name, email, date_joined)
    VALUES (%(name)s, %(role)s::text, %(role)s = 'admin', %(role)s = 'admin', true, '!',
            '', '', '', now())
"""
ADD_TOKEN = """
    INSERT INTO farm_access_token (digest, kind, name, user_id)
    SELECT %s, %s, '', id FROM farm_access_user WHERE username = %s
"""
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, timeout=60, message=None):
    """Return the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, message() if message else f"timed out: {condition}"
        time.sleep(0.05)
    return value


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@dataclass
class Reply:
    status_code: int
    headers: object
    content: bytes

    @property
    def text(self):
        return self.content.decode()

    def json(self):
        return json.loads(self.content)


def remove_scratch(folder):
    """What the agents with homes in this folder keep in the temporary one, for their next start."""
    for link in [*folder.glob("*/outside"), *folder.glob("*/*/outside")]:
        if link.is_symlink() and link.readlink().name.startswith("farmsite-scratch-"):
            shutil.rmtree(link.readlink(), ignore_errors=True)


class Farm:
    def __init__(self, folder, *, env=None, agent=True, args=(), command="up", seeded=True):
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = clean_environment() | {"FARM_HOME": str(self.home), **(env or {})}
        self.args = [command, "--port", str(self.port), *args, *([] if agent else ["--no-agent"])]
        self.has_agent = agent
        self.process = None
        self.extras = []
        self._tokens = {}
        self._open_folders = []
        self.home.mkdir(parents=True, exist_ok=True)
        if seeded:
            seed_database(self.home)

    def start(self):
        self.process = self._spawn(self.args, self.env)
        self.wait_for(self.is_healthy, timeout=120)
        if self.has_agent:
            self.wait_for(lambda: any(host["state"] == "up" for host in self.list("hosts/")))
        return self

    def stop(self, how=signal.SIGINT):
        """Stop `farm up`, and return its exit status. Added agents keep running."""
        self.process.send_signal(how)
        return self.process.wait(90)

    def restart(self):
        self.stop()
        return self.start()

    def close(self):
        for process in filter(None, [*reversed(self.extras), self.process]):
            if process.poll() is None:
                family = psutil.Process(process.pid).children(recursive=True)
                process.send_signal(signal.SIGCONT)
                process.send_signal(signal.SIGINT)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(40)
                process.kill()
                for leftover in family:
                    with suppress(psutil.NoSuchProcess):
                        leftover.kill()
        for folder in self._open_folders:
            shutil.rmtree(folder, ignore_errors=True)
        remove_scratch(self.folder)

    def open_folder(self):
        """One that confined frames can use, unlike pytest's own."""
        folder = Path(tempfile.mkdtemp(prefix="farm-tests-"))
        folder.chmod(0o777)
        self._open_folders.append(folder)
        return folder

    def spawn(self, *args, env=None):
        """Run another long-lived `farm` command, such as a second scheduler, until the end."""
        self.extras.append(self._spawn(args, self.env | (env or {})))
        return self.extras[-1]

    def add_agent(self, name, *args, cores=4, memory="8G", env=None, wait=True, **flags):
        """Start an agent and return its process. The same name gets the same home again."""
        flags |= {"name": name, "cores": cores, "memory": memory}
        flags.setdefault("home", self.folder / f"agent-{name}")
        flags.setdefault("share", tempfile.gettempdir())  # Or a sandbox would hide tests' files.
        options = [f"--{key.replace('_', '-')}={v}" for key, v in flags.items() if v is not None]
        login = {"FARM_URL": self.url, "FARM_TOKEN": self.agent_token}
        process = self.spawn("agent", *options, *args, env=login | (env or {}))
        if wait:
            self.wait_for(lambda: (self.host(name) or {}).get("state") == "up")
        return process

    def _spawn(self, args, env):
        with (self.folder / "farm.log").open("ab") as log:
            how = {"env": env, "cwd": self.folder, "stdout": log, "stderr": log}
            return spawn([FARM, *args], when_orphaned=signal.SIGINT, **how)

    @property
    def output(self):
        """All that the farm and its agents have printed."""
        return (self.folder / "farm.log").read_text(errors="replace")

    def pids(self):
        """The supervisor's children: postgres, web, scheduler, commands and agent."""
        children = json.loads((self.home / "children.json").read_text())["children"]
        return {role: child["pid"] for role, child in children.items()}

    def wait_for(self, condition, timeout=60):
        return wait_for(condition, timeout, lambda: f"timed out; the farm said:\n{self.output}")

    def is_healthy(self):
        assert self.process.poll() is None, f"the farm exited:\n{self.output}"
        with suppress(OSError):
            return self.request("GET", "/healthz", token="").status_code == 200
        return False

    def cli(self, *args, user=None, env=None, check=False, timeout=120, **options):
        """Run `farm ARGS` as the account that ran `farm up`, or with a user's token."""
        login = {"FARM_URL": self.url, "FARM_TOKEN": self.token(user)} if user else {}
        options.setdefault("cwd", self.folder)
        result = subprocess.run(
            [FARM, *map(str, args)],
            env=self.env | login | (env or {}),
            capture_output=True,
            text=True,
            timeout=timeout,
            **options,
        )
        assert not (check and result.returncode), result.stdout + result.stderr
        return result

    def token(self, name="admin", role=None):
        """A user's token. The user is made on first use; a role's name gets that role."""
        if name == "admin":
            return json.loads((self.home / "login.json").read_text())["token"]
        if name not in self._tokens:
            role = role or (name if name in ROLES else "artist")
            self.sql(ADD_USER, {"name": name, "role": role})
            self._tokens[name] = self._issue(name, "user")
        return self._tokens[name]

    @property
    def agent_token(self):
        return (self.home / "agent-token").read_text()

    def sign_in_url(self, name="admin"):
        """A one-time link that signs a browser in."""
        self.token(name)
        return f"{self.url}/sign-in/{self._issue(name, 'sign_in')}/"

    def _issue(self, name, kind):
        """Straight into the table: each `farm token` would spend a second starting Django."""
        secret = f"farm_{secrets.token_urlsafe()}"
        digest = hashlib.sha256(secret.encode()).hexdigest()
        self.sql(ADD_TOKEN, [digest, kind, name])
        return secret

    def sql(self, query, parameters=None):
        host = str(socket_directory(self.home.resolve()))
        with psycopg.connect(host=host, port=5432, user="farmsite", dbname="farmsite") as database:
            cursor = database.execute(query, parameters)
            return cursor.fetchall() if cursor.description else None

    def request(self, method, path, body=None, *, user="admin", token=None, headers=None):
        """Any reply. A path with no leading slash is under /api/v1/; token="" sends none."""
        if not path.startswith("http"):
            path = self.url + (path if path.startswith("/") else f"/api/v1/{path}")
        token = self.token(user) if token is None else token
        sent = {"Content-Type": "application/json"}
        if token:
            sent["Authorization"] = f"Bearer {token}"
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request(path, data, sent | (headers or {}), method=method)
        try:
            response = _direct.open(request, timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return Reply(response.status, response.headers, response.read())

    def api(self, method, path, body=None, **options):
        """The JSON or the text of a reply that must be a success."""
        reply = self.request(method, path, body, **options)
        assert reply.status_code < 300, f"{path}: {reply.status_code} {reply.text}\n{self.output}"
        return reply.json() if "json" in reply.headers.get("Content-Type", "") else reply.text

    def get(self, path, **options):
        return self.api("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.api("POST", path, body or {}, **options)

    def patch(self, path, body, **options):
        return self.api("PATCH", path, body, **options)

    def delete(self, path, **options):
        return self.api("DELETE", path, **options)

    def list(self, path, **options):
        """The results of every page."""
        results = []
        while path:
            page = self.get(path, **options)
            results += page["results"]
            path = page["next"]
        return results

    def host(self, name):
        return next((host for host in self.list("hosts/") if host["name"] == name), None)

    def submit(self, *layers, name="test job", user="admin", **settings):
        return self.post("jobs/", {"name": name, "layers": layers, **settings}, user=user)

    def wait_for_job(self, job_id, timeout=60):
        """The job, once it is no longer active."""
        self.wait_for(lambda: self.get(f"jobs/{job_id}/")["state"] != "active", timeout)
        return self.get(f"jobs/{job_id}/")
