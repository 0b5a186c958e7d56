"""The site's submission hook, as a real file that a real process runs."""

import textwrap
from pathlib import Path

import psutil
import pytest
from django.db import connection

from farmsite.doctor.findings import Health
from farmsite.doctor.hook import submission_hook
from layers.actions.hook import BROKEN, process
from layers.models import Delivery, Job, Layer, Preset
from layers.notifications.announcing import announce_events
from sessions.access.models import User
from sessions.access.tokens import issue_token
from sessions.models import Event, Limit, Pool
from tests.layers.actions.test_presets import GB, layer_of
from tests.layers.jobfile.test_settings import samples
from tests.support.api import Caller

LAYER = {"name": "render", "command": "true"}
JOB = {"name": "sh010", "layers": [LAYER]}
TEMPLATE = JOB | {"name": "take {param.take}", "params": {"take": {"default": "1"}}}
OPENJD = {
    "specificationVersion": "jobtemplate-2023-09",
    "name": "open",
    "steps": [{"name": "step", "script": {"actions": {"onRun": {"command": "true"}}}}],
}
SET_TIMEOUT = "for layer in job['layers']: layer['timeout'] = '1h'"


@pytest.fixture
def hook(settings, tmp_path):
    def write(body):
        head = "import os, sys, time\nfrom farmsite.hooks import Refusal\n"
        function = "def review(job, submission):\n" + textwrap.indent(textwrap.dedent(body), "  ")
        (tmp_path / "rules.py").write_text(head + function)
        settings.FARM_SUBMISSION_HOOK = f"{tmp_path}/rules.py:review"

    return write


def ways_in(person, browser):
    """Each way's name, and a function that takes it."""
    old = person.submit(params=TEMPLATE["params"])["id"]
    wedge = TEMPLATE | {"each": {"take": ["1", "2"]}}
    form = {"name": "typed", "layer": "1", "1-name": "render", "1-command": "true"}
    pasted = {"source": "file", "file": str(wedge).replace("'", '"')}
    append = {"action": "append-layer", "_selected_action": old, "confirmed": "1"}
    return {
        "file": lambda: person.post("jobs/", JOB, headers={"Idempotency-Key": "a"}),
        "template": lambda: person.post("jobs/", TEMPLATE),
        "openjd": lambda: person.post("jobs/", OPENJD),
        "wedge": lambda: person.post("batches/", wedge, headers={"Idempotency-Key": "b"}),
        "resubmit": lambda: person.post(f"jobs/{old}/resubmit/", {}),
        "values": lambda: person.post(f"jobs/{old}/resubmit/", {"values": {"take": "2"}}),
        "button": lambda: browser.post(f"/jobs/{old}/resubmit/"),
        "form": lambda: browser.post("/submit/job/", form),
        "pasted wedge": lambda: browser.post("/submit/job/", pasted),
        "added": lambda: person.post(f"jobs/{old}/layers/", LAYER | {"name": "more"}),
        "admin": lambda: browser.post(
            "/admin/layers/job/", append | {"layer": "{name: b, command: ls}"}, follow=True
        ),
        "dry run": lambda: person.post("jobs/?dry_run=true", JOB),
        "dry wedge": lambda: person.post("batches/?dry_run=true", wedge),
        "preview": lambda: browser.post("/submit/preview/", form),
    }


def test_it_refuses_and_amends_on_every_way_in(hook, artist, admin_client, monkeypatch):
    ways, depths, run = ways_in(artist, admin_client), [], process._run
    monkeypatch.setattr(
        process, "_run", lambda *args: depths.append(len(connection.atomic_blocks)) or run(*args)
    )
    hook("raise Refusal('Not on a Friday.')")
    for name, take in ways.items():
        assert "Not on a Friday." in take().text, name
    assert Layer.objects.count() == 1
    hook(SET_TIMEOUT)
    for name, take in ways.items():
        newest = Layer.objects.latest("pk").pk
        assert take().status_code in (200, 201), name
        timeouts = set(
            Layer.objects.filter(pk__gt=newest).values_list("demand__timeout", flat=True)
        )
        assert timeouts == (set() if name.startswith(("dry", "preview")) else {3600}), name
    assert set(depths) == {len(connection.atomic_blocks)}  # Only the test's own transaction.
    hook("raise Refusal('That exists already.')")
    assert [ways[name]().status_code for name in ("file", "wedge")] == [201, 201]


def test_it_is_told_who_submits_and_gets_every_key(hook, artist):
    hook("job['metadata'] = vars(submission) | {'seen': repr(job['layers'][0]['min_memory'])}")
    job = artist.submit({"min_memory": "1G"})
    facts = {"user": artist.user.username, "role": "artist", "via": "api", "dry_run": False}
    assert job["metadata"] == facts | {"resubmits": None, "adds_to": None, "seen": str(GB)}
    again = artist.call("post", f"jobs/{job['id']}/resubmit/", {}, expect=201)
    assert again["metadata"]["resubmits"] == job["id"]
    assert artist.submit()["metadata"]["seen"] == "None"


def test_a_drivers_layer_is_amended_and_its_job_is_not(hook, artist):
    job = artist.submit(show="demo")
    hook("""
        job['layers'][0]['env'] = {'SEEN': f"{submission.adds_to} {job['show']}"}
        job['layers'].append({'name': 'publish', 'command': 'true'})
        job['show'] = 'other'
    """)
    driver = Caller(issue_token(artist.user, job_id=job["id"]))
    added = driver.call("post", f"jobs/{job['id']}/layers/", LAYER | {"name": "b"}, expect=201)
    assert added["env"] == {"SEEN": f"{job['id']} demo"}
    assert (Job.objects.get().show, Layer.objects.count()) == ("demo", 2)


def test_an_amendment_changes_nothing_else(hook, admin):
    Pool.objects.create(name="fx")
    Limit.objects.create(name="nuke", maximum=1)
    Preset.objects.create(name="empty")
    pasted = {"name": "b", "command": "echo {frmae}", "verbatim": True, "depends": ["text"]}

    def exported():
        return admin.read(
            f"jobs/{admin.submit(samples(Layer), pasted, **samples(Job))['id']}/file/"
        )

    before = exported()
    hook("job['shot'] = 'sh020'")
    assert exported() == before | {"shot": "sh020"}


def test_a_preset_that_it_names_gives_what_nobody_set(hook, artist):
    settings = {"min_memory": 8 * GB, "min_cores": 4, "timeout": 60, "tags": ["big"]}
    Preset.objects.create(name="heavy", settings=settings)
    hook("job['layers'][0] |= {'preset': 'heavy', 'timeout': 5}")
    layer = layer_of(artist, artist.submit({"min_cores": 1}))
    assert {key: layer[key] for key in settings} == settings | {"min_cores": 1, "timeout": 5}


def test_its_result_gets_no_rights_that_the_submitter_lacks(hook, artist):
    hook("job['no_preempt'] = True")
    artist.refusal("post", "jobs/", JOB, expect=403)
    Pool.objects.filter(name="default").update(max_priority=30)
    hook("job['priority'] = 90")
    assert artist.post("jobs/", JOB).status_code in (400, 403)
    hook(SET_TIMEOUT)
    assert artist.submit()["priority"] == 30


def test_the_owner_cannot_undo_it_even_in_a_resubmission(hook, artist, wrangler):
    Limit.objects.create(name="Nuke", maximum=1)
    hook(f"""
        job['priority'], job['env']['OCIO'] = 40, 'aces'
        job['layers'][0] |= {{'limits': ['nuke'], 'min_memory': '1G'}}
        {SET_TIMEOUT}
    """)
    first = artist.submit(priority=90)
    for job in first, artist.call("post", f"jobs/{first['id']}/resubmit/", {}, expect=201):
        path, layer = f"jobs/{job['id']}/", f"layers/{job['layers'][0]['id']}/"
        undoing = [
            (path, "priority", 90),
            (path, "env", {}),
            (layer, "timeout", 0),
            (layer, "limits", []),
        ]
        for route, key, value in undoing:
            refusal = artist.refusal("patch", route, {key: value}, expect=403)
            assert refusal["detail"].startswith(f"The submission hook set the {key} of")
        artist.call("patch", path, {"priority": 10, "env": {"OCIO": "aces", "A": "1"}}, expect=200)
        artist.call("patch", layer, {"min_memory": "2G", "limits": ["NUKE"]}, expect=200)
    wrangler.call("post", path + "lift-holds/", {}, expect=200)
    artist.call("patch", layer, {"timeout": 0}, expect=200)


@pytest.mark.parametrize(
    ("body", "told", "logged"),
    [
        ("raise KeyError('hush')", "raised KeyError", "line 4, in review"),
        ("sys.exit(0)", "raised SystemExit", "line 4, in review"),
        ("os._exit(0)", "ended with status 0", "no answer"),
        ("import ctypes; ctypes.string_at(0)", "ended with status -11", "line 4 in review"),
        ("def (", "raised SyntaxError", "line 4"),
        ("return 'hush'", "not a valid job", "It returned 'hush'"),
        ("return {}", "not a valid job", "name"),
        ("job['layers'][0]['memory'] = 1", "not a valid job", "layers.0.memory"),
        ("job['env'] = {1}", "raised TypeError", "returned a set"),
    ],
)
def test_a_crash_refuses_the_job_and_alerts_once(hook, artist, caplog, body, told, logged):
    hook(body)
    for _ in range(2):
        refusal = artist.refusal("post", "jobs/", JOB, expect=409)
        assert (refusal["code"], refusal["detail"]) == ("hook_failed", BROKEN)
    [event] = Event.objects.filter(kind="hook_failed")
    assert told in event.message and "hush" not in event.message
    assert logged in caplog.text
    assert not Job.objects.exists()


def test_a_hang_is_ended_with_what_it_started(hook, artist, settings, caplog, tmp_path):
    settings.FARM_SUBMISSION_HOOK_TIMEOUT = 2
    hook(f"os.system('echo $$ > {tmp_path}/pid; exec sleep 600')")
    artist.refusal("post", "jobs/", JOB, expect=409)
    assert "took over 2 s" in caplog.text and "line 4 in review" in caplog.text
    pid = int((tmp_path / "pid").read_text())
    sleepers = [one for one in psutil.process_iter() if one.pid == pid]
    _, alive = psutil.wait_procs(sleepers, timeout=5)
    assert all(one.status() == psutil.STATUS_ZOMBIE for one in alive)


def test_admins_hear_of_a_crash(hook, artist, wrangler, admin, admin_client, settings):
    settings.FARM_SENDS_EMAIL = True
    for person in artist, wrangler, admin:
        User.objects.filter(pk=person.user.pk).update(email=f"{person.user.role}@example.com")
    User.objects.exclude(pk__in=[one.user.pk for one in (artist, wrangler, admin)]).update(email="")
    hook("1 / 0")
    artist.refusal("post", "jobs/", JOB, expect=409)
    announce_events()
    assert [each.recipient for each in Delivery.objects.all()] == ["admin@example.com"]
    assert "raised ZeroDivisionError" in admin_client.get("/").text


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("no_such_module:review", "ModuleNotFoundError"),
        ("{}/rules.py:reveiw", "AttributeError"),
        ("{}/rules.py", "Name the function too"),
        ("{}/gone.py:review", "FileNotFoundError"),
        ("os:sep", "not a function"),
    ],
)
def test_the_doctor_tries_the_import(hook, settings, tmp_path, name, cause):
    hook("pass")
    assert [finding.status for finding in submission_hook()] == [Health.OK]
    settings.FARM_SUBMISSION_HOOK = name.format(tmp_path)
    [finding] = submission_hook()
    assert finding.status == Health.FAILED and cause in finding.message


def test_the_example(artist, settings):
    Preset.objects.update_or_create(name="blender", defaults={"settings": {"tags": ["blender"]}})
    settings.FARM_SUBMISSION_HOOK = f"{Path(__file__).parents[4]}/examples/hook/studio.py:review"
    assert "which show" in artist.refusal("post", "jobs/", JOB)["detail"]
    job = artist.submit({"command": "blender -b a.blend"}, show="demo")
    layer = layer_of(artist, job)
    assert (job["shot"], layer["tags"], layer["timeout"]) == ("sh010", ["blender"], 8 * 3600)
