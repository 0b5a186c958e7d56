"""A Windows host and the `farm` command, from the farm's own wheel, on a real `farm up`."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from PIL import Image

from farmsite.agent_wheel.packing import agent_wheel
from farmsite.runtime.processes import spawn
from tests.support.files import files_on, upload_to
from tests.support.wine import windows_path

HOST_TIMEOUT = 12
ARGUMENTS = "import sys, json; print(json.dumps(sys.argv[1:]))"
# Writes until the file `stop` exists, so a test can see whether it runs.
TICKING = """
import os, time
print("before")
while not os.path.exists("stop"):
    with open("ticks", "a") as file:
        file.write(".")
    time.sleep(0.05)
print("after")
"""


class Studio:
    def __init__(self, farm, wine):
        self.farm, self.wine = farm, wine
        self.wheel = farm.folder / agent_wheel().name
        self.wheel.write_bytes(farm.request("GET", f"/agent/{self.wheel.name}", token="").content)
        self.python = wine.install_wheel(wine.drive_c / "agent env", self.wheel)
        self.login = {"FARM_URL": farm.url, "FARM_TOKEN": farm.agent_token, "FARM_PROBES": "none"}

    def start_agent(self, name="desk", entry=("-m", "farmsite.agent")):
        flags = ["--name", name, "--home", rf"C:\{name}", "--cores", "4", "--memory", "500M"]
        flags += ["--tags", name]
        log = self.farm.folder / "farm.log"
        agent = self.wine.spawn(self.python, *entry, *flags, env=self.login, log=log)
        self.farm.wait_for(lambda: agent.poll() is not None or self.is_up(name))
        assert self.is_up(name), self.farm.output
        return agent

    def is_up(self, name):
        return (self.farm.host(name) or {}).get("state") == "up"

    def wait_for_host(self, name):
        self.farm.wait_for(lambda: self.is_up(name))

    def processes(self, word):
        """Those of this Windows machine that have the word in their command."""
        found = []
        for process in psutil.process_iter(["cmdline", "environ"]):
            is_ours = (process.info["environ"] or {}).get("WINEPREFIX") == str(self.wine.prefix)
            if is_ours and word in " ".join(process.info["cmdline"] or ()):
                found.append(process)
        return found

    def submit(self, command, workdir="", user="admin", job=None, **layer):
        if isinstance(command, tuple):
            command = [self.python, "-c", *command]
        layer = {"name": "main", "shell": "cmd", "tags": ["desk"], "min_memory": "64M"} | layer
        workdir = windows_path(workdir) if isinstance(workdir, Path) else workdir
        settings = {"workdir": workdir, "max_retries": 0, "verbatim": True, **(job or {})}
        return self.farm.submit({"command": command, **layer}, user=user, **settings)["id"]

    def frame(self, job):
        return self.farm.list(f"frames/?job={job}")[0]

    def log(self, job):
        return self.farm.get(f"frames/{self.frame(job)['id']}/log/")

    def result(self, job):
        """Its last attempt, with its log."""
        self.farm.wait_for_job(job)
        self.farm.wait_for(lambda: self.farm.list(f"grants/?session={job}")[0]["cause"])
        return self.farm.list(f"grants/?session={job}")[0] | {"log": self.log(job)}

    def run(self, *args, **options):
        return self.result(self.submit(*args, **options))

    def cli(self, *args, **how):
        login = {"FARM_URL": self.farm.url, "FARM_TOKEN": self.farm.token()}
        return self.wine.run(self.python, "-m", "farmsite", *args, env=login, **how)

    def agent_command(self, *flags):
        return self.wine.run(self.python, "-m", "farmsite.agent", *flags, env=self.login)


@pytest.fixture(scope="module")
def studio(new_module_farm, wine):
    made = Studio(new_module_farm(agent=False, env={"FARM_HOST_TIMEOUT": str(HOST_TIMEOUT)}), wine)
    made.start_agent()
    return made


@pytest.fixture(autouse=True)
def no_leftovers(studio):
    yield
    for job in studio.farm.list("jobs/?state=active"):
        studio.farm.request("POST", f"jobs/{job['id']}/kill/", {})


def is_ticking(folder):
    size = (folder / "ticks").stat().st_size
    time.sleep(1)
    return (folder / "ticks").stat().st_size > size


def test_a_linux_host_and_a_windows_host_render_one_job(studio, tmp_path):
    farm, linux, shared = studio.farm, tmp_path / "linux", tmp_path / "my proj"
    shared.mkdir()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", linux], check=True)
    pip = [sys.executable, "-m", "pip", "--python", linux / "bin/python", "install", "-q"]
    subprocess.run([*pip, "--no-compile", studio.wheel], check=True)
    flags = ["--name", "blade", "--cores", "4", "--home", tmp_path / "home", "--tags", "desk"]
    env = farm.env | studio.login
    command = [linux / "bin/farm-agent", *flags]
    farm.extras.append(spawn(command, when_orphaned=signal.SIGINT, env=env, cwd=tmp_path))
    (studio.wine.prefix / "dosdevices/s:").symlink_to(shared)
    farm.post("path-mappings/", {"name": "s", "windows": "S:", "linux": str(shared)})
    tools = {"windows": studio.python.rpartition("\\")[0], "linux": str(linux / "bin")}
    farm.post("path-mappings/", {"name": "tools", **tools})
    studio.wait_for_host("blade")
    time.sleep(3)  # Mappings apply to what starts 3 s later.
    render = (
        "import sys; from PIL import Image\n"
        "Image.new('RGB', (64, 36), 'blue' if sys.platform == 'win32' else 'red').save(sys.argv[1])"
    )
    command = [f"{linux}/bin/python", "-c", render, r"s:\{frame}.png"]
    outputs = [f"{shared}/{{frame}}.png"]
    job = studio.submit(command, "S:\\", frames="1-2", min_cores=4, outputs=outputs)
    try:
        assert farm.wait_for_job(job)["state"] == "succeeded"
        frames = farm.list(f"frames/?job={job}")
        colours = {
            frame["host"]: Image.open(shared / f"{frame['frames']}.png").getpixel((0, 0))
            for frame in frames
        }
        assert colours == {"desk": (0, 0, 255), "blade": (255, 0, 0)}
        for path in (f"frames/{frame['id']}/thumbnail/" for frame in frames):
            farm.wait_for(lambda path=path: farm.request("GET", path).content[:2] == b"\xff\xd8")
    finally:
        farm.extras[-1].send_signal(signal.SIGINT)
        farm.extras[-1].wait()
    host = farm.host("desk")
    assert (host["platform"], "windows" in host["tags"]) == ("windows", True)
    assert "job" in host["facts"]["containment"]


def test_a_list_keeps_its_arguments(studio):
    words = ["a b", "", 'say "hi"', "C:\\a b\\", "%OS%", "a&b|c^", "*", "é日本😀"]
    assert json.loads(studio.run((ARGUMENTS, *words))["log"]) == words


def test_a_batch_file_on_the_frames_path_keeps_its_arguments(studio, tmp_path):
    (tmp_path / "show.bat").write_text(f'@"{studio.python}" -c "{ARGUMENTS}" %*\r\n')
    words = ["a b", "", "x & echo injected", "1,3", "C:\\a b\\", "a>b"]
    ran = studio.run(["show", *words], env={"Path": f"{windows_path(tmp_path)};%PATH%"})
    assert json.loads(ran["log"]) == words


def test_text_runs_in_cmd(studio):
    ran = studio.run("echo {frame:04} %FARM_FRAME% %mixed%&& exit 3", env={"MiXed": "$farm_host"})
    assert (ran["log"], ran["exit_code"]) == ("0001 1 desk\n", 3)
    ran = studio.run("set SHOT=sh010\necho %SHOT%\nexit /b 4\n")
    assert (ran["log"], ran["exit_code"]) == ("sh010\n", 4)


def test_a_crash_is_named_and_a_failure_to_start_is_explained(studio):
    crash = studio.run(("import ctypes; ctypes.windll.kernel32.ExitProcess(0xC0000005)",))
    assert crash["diagnostic"] == "Crashed with 0xC0000005 (access violation)."
    assert crash["exit_code"] == 0xC0000005
    assert "Cannot run 'nothing': no such .exe" in studio.run(["nothing"])["diagnostic"]
    assert "is missing" in studio.run("cd", r"C:\nowhere")["diagnostic"]
    assert "add a path mapping" in studio.run("cd", "/windows")["diagnostic"]


def test_a_log_is_utf8_with_plain_line_ends(studio):
    code = "import os; print('日本'); os.write(2, 'é'.encode('oem') + b'\\r\\n')"
    assert studio.run((code,))["log"] == "日本\né\n"


def test_a_share_is_a_workdir(studio, tmp_path):
    (studio.wine.prefix / "dosdevices/unc/nas").mkdir(parents=True)
    (studio.wine.prefix / "dosdevices/unc/nas/lib").symlink_to(tmp_path)
    (tmp_path / "shot").mkdir()
    studio.farm.post("path-mappings/", {"name": "u", "windows": r"\\nas\lib", "linux": "/mnt/lib"})
    time.sleep(3)
    ran = studio.run("echo x>/mnt/lib/shot/a.txt", "/mnt/lib/shot", outputs=["a.txt"])
    assert (ran["cause"], (tmp_path / "shot/a.txt").read_text()) == ("succeeded", "x\n")


def test_outputs_are_checked_and_scratch_is_removed(studio, tmp_path):
    (tmp_path / "old.txt").write_text("old")
    text = "echo x>%FARM_SCRATCH%\\left.txt&& echo %TEMP%"
    ran = studio.run(text, tmp_path, outputs=["old.txt"], output_check="fresh")
    assert "left from before" in ran["diagnostic"]
    assert ran["log"].startswith("C:\\desk\\private\\")
    studio.farm.wait_for(lambda: not any((studio.wine.drive_c / "desk/private").iterdir()))


def travel(studio, user="admin", tag="desk"):
    """A job of two layers, whose files must come home."""
    farm, deep = studio.farm, "/".join(["длинное имя" * 5] * 5)
    files = {"scene": bytes(range(256)) * 8000, "maps/Oak 1.txt": b"a\r\nb\n\x1a", deep: b"1"}
    copy = "import shutil, PIL.Image as I; shutil.copy('scene', 'out/all/scene');"
    copy += "shutil.copy('maps/Oak 1.txt', 'out/all'); I.new('RGB', (8, 8), 'red').save('a.png')"
    read = "import os; open('seen', 'w').write(' '.join(sorted(os.listdir('out/all'))))"
    layers = [
        {
            "name": "one",
            "command": [studio.python, "-c", f"import os; os.mkdir('out/all'); {copy}"],
        },
        {"name": "two", "command": [studio.python, "-c", read], "depends": [{"layer": "one"}]},
    ]
    for layer, outputs in zip(layers, (["a.png", "out/all"], ["seen"]), strict=True):
        layer |= {"outputs": outputs, "tags": [tag], "min_memory": "64M"}
    inputs = upload_to(farm, files, user)
    job = farm.submit(*layers, inputs=inputs, user=user, max_retries=0, verbatim=True)["id"]
    assert farm.wait_for_job(job)["state"] == "succeeded", farm.list(f"grants/?job={job}")
    outputs = files_on(farm, job, "output")
    assert outputs["out/all/scene"] == files["scene"]
    assert outputs["out/all/Oak 1.txt"] == files["maps/Oak 1.txt"]
    assert outputs["seen"] == b"Oak 1.txt scene"
    thumbnail = f"frames/{studio.frame(job)['id']}/thumbnail/"
    farm.wait_for(lambda: farm.request("GET", thumbnail).status_code == 200)
    farm.wait_for(lambda: not list(studio.wine.drive_c.rglob("*.tree")))


def test_a_jobs_files_travel(studio):
    travel(studio)


def test_nothing_outlives_a_frame(studio, tmp_path):
    leave = (
        "import subprocess as s, sys\n"
        "how = dict(stdin=s.DEVNULL, stdout=s.DEVNULL, stderr=s.DEVNULL, creationflags=0x208)\n"
        "s.Popen([sys.executable, '-c', *sys.argv[1:]], env={'SYSTEMROOT': 'C:/windows'}, **how)"
    )
    wait = "\nimport os, time\nwhile not os.path.exists('ticks'): time.sleep(0.05)"
    base = studio.wine.run(studio.python, "-c", "import sys; print(sys._base_executable)").stdout
    command = [base.decode().strip(), "-c", leave + wait, leave, TICKING]
    assert studio.run(command, tmp_path)["cause"] == "succeeded"
    assert not is_ticking(tmp_path)


def test_a_kill_asks_first_and_then_insists(studio, tmp_path):
    deaf = "import signal; signal.signal(signal.SIGINT, lambda *_: print('asked'))"
    job = studio.submit((deaf + TICKING,), tmp_path)
    studio.farm.wait_for((tmp_path / "ticks").exists)
    studio.farm.post(f"jobs/{job}/kill/")
    studio.farm.wait_for(lambda: "asked" in studio.log(job))
    studio.farm.wait_for(lambda: not is_ticking(tmp_path))
    assert studio.result(job)["cause"] == "killed"


def test_memory_is_measured_and_a_frame_past_the_hosts_is_stopped(studio):
    hold = "import sys, time; held = b'x' * (int(sys.argv[1]) << 20); time.sleep(int(sys.argv[2]))"
    assert 200 << 20 < studio.run((hold, "200", "3"))["peak_memory"] < 400 << 20
    job = studio.submit((hold, "600", "600"))
    grants = f"grants/?session={job}"
    studio.farm.wait_for(lambda: "out_of_memory" in str(studio.farm.list(grants)))


def test_a_frame_outlives_its_agent_is_paused_and_is_adopted(studio, tmp_path):
    job = studio.submit((TICKING,), tmp_path)
    studio.farm.wait_for((tmp_path / "ticks").exists)
    with frozen(studio.farm):  # Or it would give the frame to another host.
        for process in studio.processes("--name desk"):
            process.kill()
        assert is_ticking(tmp_path)
        studio.farm.wait_for(lambda: not is_ticking(tmp_path))
        studio.start_agent()
        studio.farm.wait_for(lambda: is_ticking(tmp_path))
    (tmp_path / "stop").touch()
    ran = studio.result(job)
    assert (ran["cause"], ran["log"]) == ("succeeded", "before\nafter\n")
    assert studio.frame(job)["attempts"] == 1
    studio.farm.wait_for(lambda: len(list((studio.wine.drive_c / "desk/parents").iterdir())) == 1)


@contextmanager
def frozen(farm):
    scheduler = psutil.Process(farm.pids()["scheduler"])
    scheduler.suspend()
    try:
        yield
    finally:
        scheduler.resume()


def test_where_a_sandbox_does_not_hold_the_host_takes_only_admins_work(studio):
    """Wine makes the restricted token, and does not enforce it."""
    job = studio.submit(["cmd"], user="ada")
    assert r"could read C:\desk" in studio.farm.host("desk")["admins_only"]
    assert "--run-as" in json.dumps(studio.farm.get(f"jobs/{job}/why/"))
    assert studio.frame(job)["attempts"] == 0
    refused = studio.agent_command("--run-as", "render", "--home", r"C:\other")
    assert b"FARM_RUN_AS_PASSWORD" in refused.stderr


def test_an_artists_frame_gets_the_restricted_token(studio, tmp_path):
    trusting = (
        "from farmsite.agent.runner.windows.accounts import WindowsAccounts as A;"
        "A._obstacle = lambda _: ''; from farmsite.agent.command import run_alone; run_alone()"
    )
    agent = studio.start_agent("trusting", ("-c", trusting))
    travel(studio, user="ada", tag="trusting")
    code = """
import os, win32api, win32security as s
from PIL import Image
token = s.OpenProcessToken(win32api.GetCurrentProcess(), s.TOKEN_QUERY)
groups = {s.ConvertSidToStringSid(g): how for g, how in s.GetTokenInformation(token, s.TokenGroups)}
print(bool(groups["S-1-5-32-544"] & s.SE_GROUP_USE_FOR_DENY_ONLY), "FARM_TOKEN" in os.environ)
print(os.environ["TEMP"])
Image.new("RGB", (8, 8), "red").save("a.png")
"""
    job = studio.submit((code,), tmp_path, user="ada", tags=["trusting"], outputs=["a.png"])
    assert studio.result(job)["log"].startswith("True False\nC:\\ProgramData\\farmsite-scratch-")
    thumbnail = f"frames/{studio.frame(job)['id']}/thumbnail/"
    studio.farm.wait_for(lambda: studio.farm.request("GET", thumbnail).status_code == 200)
    agent.kill()


def test_a_job_object_counts_and_lowers_priority(studio):
    code = r"""
import os, sys, win32job, win32process
from farmsite.agent.runner.windows.jobs import JobObject
job, nothing = JobObject("named", low_priority=True), os.open(os.devnull, os.O_RDWR)
how = (dict(os.environ), "C:\\", [nothing] * 3, None, None)
process, _ = job.create_suspended(sys.executable, "python", *how)
named = win32job.OpenJobObject(win32job.JOB_OBJECT_QUERY, False, "named")
print(win32job.IsProcessInJob(process, named), job.read_usage().names)
print(win32process.GetPriorityClass(process) == win32process.IDLE_PRIORITY_CLASS)
job.kill()
"""
    printed = studio.wine.run(studio.python, "-c", code, check=True).stdout
    assert printed.split() == [b"True", b"['python.exe']", b"True"]


@pytest.mark.parametrize("when", ["service", "logon"])
def test_an_agent_is_installed_and_removed(studio, when):
    def is_registered():
        where = {
            "service": [r"HKLM\System\CurrentControlSet\Services\farmsite-agent"],
            "logon": [
                r"HKCU\Software\Microsoft\Windows\CurrentVersion\Run",
                "/v",
                "farmsite-agent",
            ],
        }
        return studio.wine.run("reg", "query", *where[when]).returncode == 0

    flags = ["--name", when, "--tags", when, "--home", rf"C:\{when} home"]
    command = [studio.python, "-m", "farmsite.agent", "--install", when, *flags]
    assert (
        studio.wine.spawn(*command, env=studio.login, log=studio.farm.folder / "farm.log").wait()
        == 0
    )
    studio.wait_for_host(when)
    assert is_registered()
    assert studio.run("echo %FARM_HOST%", tags=[when])["log"] == f"{when}\n"
    assert (studio.wine.drive_c / f"{when} home/agent.log").read_text()
    assert studio.agent_command("--uninstall").returncode == 0
    studio.farm.wait_for(lambda: not studio.processes(f"{when} home") and not is_registered())
    assert b"No agent is installed" in studio.agent_command("--uninstall").stderr


def test_the_farm_command_works_on_windows(studio):
    folder = studio.wine.drive_c / "my shot"
    folder.mkdir()
    text = "name: 日本\r\nlayers:\r\n- {name: a, command: cd, tags: [desk], min_memory: 64M}\r\n"
    (folder / "job.yaml").write_bytes(text.encode("utf-16"))  # As PowerShell's > writes it.
    job = int(studio.cli("submit", r"my shot\job.yaml", "--wait", check=True).stdout)
    assert studio.log(job) == "C:\\my shot\n"
    assert "日本" in studio.cli("jobs", "--state", "succeeded", check=True).stdout.decode()
    assert studio.cli("logs", job, "1", check=True).stdout == b"C:\\my shot\n"
    small = ("--tags", "desk", "--memory", "64M")
    ran = studio.cli("run", *small, "--shell", "--", "echo %FARM_HOST%&& exit 256")
    assert (ran.returncode, ran.stdout) == (255, b"desk\n")
    refused = studio.cli("up")
    assert (refused.returncode, refused.stderr.count(b"\n")) == (1, 1)


WORKER = """
import os, sys
for line in sys.stdin:
    frame = line.split()[0]
    chunk = open(os.environ["FARM_CHUNK_ENV"]).read().split()
    print(os.getpid(), os.environ["GREETING"], chunk[0])
    if frame == "3":
        os._exit(7)
    print("FARM_DONE")
"""


def test_a_worker_with_a_setup_serves_many_frames_and_a_crash_costs_one(studio):
    slot = {"worker": True, "setup": 'echo GREETING=hello>>"%FARM_ENV%"', "teardown": "echo down"}
    job = studio.submit((WORKER,), frames="1-4", max_per_host=1, **slot)
    studio.farm.wait_for(lambda: len(studio.farm.list(f"frames/?job={job}&state=succeeded")) == 3)
    frames = studio.farm.list(f"frames/?job={job}")
    logs = [studio.farm.get(f"frames/{frame['id']}/log/").split() for frame in frames]
    assert [log[1:3] for log in logs] == [["hello", f"FARM_FRAME={n}"] for n in (1, 2, 3, 4)]
    assert logs[2][3:] == ["down"]
    [crash] = studio.farm.list(f"grants/?session={job}&cause=failed")
    assert crash["diagnostic"] == "The worker ended before it answered. Exited with 7."
    assert logs[0][0] == logs[1][0] == logs[2][0]
