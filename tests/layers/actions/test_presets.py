"""Presets, through REST, the admin and their page."""

import pytest

from layers.jobfile.presets import PRESET_SETTINGS
from layers.models import Job, Layer, Preset
from sessions.models import Limit
from tests.layers.admin.test_admin import submit as admin_form
from tests.layers.jobfile.test_settings import samples

GB = 2**30


def keep(person, name="heavy", expect=201, **settings):
    return person.call("post", "presets/", {"name": name, **settings}, expect=expect)


def layer_of(person, job):
    return person.read(f"layers/{job['layers'][0]['id']}/")


def submitted(person, job=None, **own):
    return layer_of(person, person.submit({"preset": "heavy", **own}, **(job or {})))


def every_setting():
    Limit.objects.create(name="nuke", maximum=1)
    return {key: value for key, value in samples(Layer).items() if key in PRESET_SETTINGS}


def test_a_layer_gets_every_setting_as_if_it_had_written_it(admin):
    settings = every_setting()
    preset = keep(admin, **settings)
    job = admin.call(
        "post", "jobs/", {"name": "j", "layers": [{"name": "a", "preset": "heavy"}]}, expect=201
    )
    layer, written = layer_of(admin, job), layer_of(admin, admin.submit(settings))
    for key in PRESET_SETTINGS:
        assert layer[key] == written[key] == preset[key], key
    assert layer["preset"] == "heavy"


def test_a_layers_own_keys_win_and_variables_and_limits_add_up(admin, artist):
    Limit.objects.bulk_create([Limit(name=name, maximum=1) for name in ("nuke", "disk")])
    env = {"A": "preset", "B": "preset", "C": "preset"}
    keep(admin, min_memory="8G", timeout="1h", tags="big", limits="NUKE", env=env)
    own = {"timeout": 0, "tags": ["gpu"], "limits": "disk", "env": {"A": "layer"}}
    layer = submitted(artist, {"env": {"B": "job"}}, **own)
    assert (layer["min_memory"], layer["timeout"], layer["tags"]) == (8 * GB, 0, ["gpu"])
    assert (layer["limits"], layer["env"]) == (["disk", "nuke"], {"A": "layer", "C": "preset"})


@pytest.mark.parametrize(
    ("own", "bounds"),
    [
        ({"min_cores": 16}, [16, 16]),
        ({"max_cores": 2}, [2, 2]),
        ({"min_cores": "all"}, ["all", None]),
    ],
)
def test_a_presets_bound_gives_way_to_the_layers(wrangler, own, bounds):
    keep(wrangler, min_cores=4, max_cores=8)
    layer = submitted(wrangler, **own)
    assert [layer["min_cores"], layer["max_cores"]] == bounds


def test_an_unknown_one_is_refused_with_the_nearest(wrangler):
    keep(wrangler)
    document = {"name": "j", "layers": [{"name": "a", "command": "true", "preset": "haevy"}]}
    assert "no preset 'haevy'. Did you mean heavy?" in str(
        wrangler.refusal("post", "jobs/", document)
    )
    assert not Job.objects.exists()


def test_a_preset_that_is_named_in_the_wrong_place_or_case_is_explained(wrangler):
    keep(wrangler)
    layer = {"name": "a", "command": "true"}
    for more, words in [
        ({"preset": "heavy"}, "It is a layer's key"),
        ({"layers": [layer | {"preset": "HEAVY"}]}, "Did you mean heavy?"),
    ]:
        document = {"name": "j", "layers": [layer]} | more
        assert words in wrangler.refusal("post", "jobs/", document)["detail"]
    path = f"layers/{wrangler.submit()['layers'][0]['id']}/"
    assert "once it is submitted" in wrangler.refusal("patch", path, {"preset": "heavy"})["detail"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"frames": "1-3"}, "Unknown key"),
        ({"memory": "1G"}, "min_memory"),
        ({"min_cores": 4, "max_cores": 2}, "is above"),
        ({"limits": ["nuke"]}, "no limit nuke"),
    ],
)
def test_a_bad_one_is_not_kept(wrangler, settings, words):
    assert words in str(keep(wrangler, expect=400, **settings))
    assert not Preset.objects.filter(name="heavy").exists()


def test_a_shows_preset_is_laid_over_its_namesake(wrangler):
    keep(wrangler, min_memory="8G", min_cores=1, max_cores=2, timeout=60)
    keep(wrangler, show="demo", min_memory="9G", min_cores=4)
    keep(wrangler, show="demo", expect=409)
    keys = "min_memory", "min_cores", "max_cores", "timeout"
    job = wrangler.submit({"preset": "heavy"}, show="demo")
    added = {"name": "b", "command": "true", "preset": "heavy"}
    for layer in (
        layer_of(wrangler, job),
        wrangler.call("post", f"jobs/{job['id']}/layers/", added, expect=201),
    ):
        assert [layer[key] for key in keys] == [9 * GB, 4, None, 60]
    assert submitted(wrangler, {"show": "other"})["min_memory"] == 8 * GB


@pytest.mark.parametrize("method", ["patch", "delete"])
def test_changing_one_changes_no_job_nor_its_export_nor_its_resubmission(admin, method):
    preset = keep(admin, min_memory="8G", env={"A": "1"})
    job = admin.submit({"preset": "heavy"}, params={"take": {"default": "1"}})
    path, before = f"jobs/{job['id']}/", admin.read(f"jobs/{job['id']}/file/")
    change = {"min_memory": "1G", "tags": "gpu", "env": {"B": "2"}} if method == "patch" else {}
    admin.call(method, f"presets/{preset['id']}/", change, expect=200 if change else 204)
    copies = [
        job,
        admin.call("post", "jobs/", before, expect=201),
        admin.call("post", path + "resubmit/", {}, expect=201),
        admin.call("post", path + "resubmit/", {"values": {"take": "2"}}, expect=201),
    ]
    for copy in copies:
        assert admin.read(f"jobs/{copy['id']}/file/") == before
        assert layer_of(admin, copy)["preset"] == "heavy"


def test_only_an_admin_decides_what_a_preset_has_frames_run(admin, wrangler):
    settings = every_setting()
    for key in ("command", "setup", "teardown", "env", "shell", "outputs", "worker"):
        keep(wrangler, expect=403, **{key: settings[key]})
    path = f"presets/{keep(admin, setup='module load x')['id']}/"
    for change in [{"setup": "other"}, {"setup": None}, {"name": "shell2"}, {"show": "demo"}]:
        wrangler.call("patch", path, change, expect=403)
    wrangler.call("delete", path, expect=403)
    assert (
        wrangler.call("patch", path, {"min_memory": "2G"}, expect=200)["setup"] == "module load x"
    )
    keep(wrangler, show="demo", min_cores=2)
    assert submitted(admin, {"show": "demo"})["setup"] == "module load x"


def test_a_preset_never_swaps_the_shell_of_a_layers_own_command(admin):
    keep(admin, shell="cmd", setup="call env.bat")
    layer = {"name": "a", "command": "echo 'a & b'", "preset": "heavy"}
    assert "is for cmd" in str(admin.refusal("post", "jobs/", {"name": "j", "layers": [layer]}))
    assert submitted(admin, command="echo a", shell="cmd")["setup"] == "call env.bat"


def test_the_list_has_pages(wrangler):
    for name in "cba":
        keep(wrangler, name)
    assert len(wrangler.read_all("presets/", page_size=2)) == Preset.objects.count()


def test_the_admins_form_and_the_pages_form_each_copy_every_setting(admin, admin_client):
    full = Preset.objects.get(pk=keep(admin, **every_setting() | {"command": "go 'a b'"})["id"])
    form = admin_client.get(f"/admin/layers/preset/{full.pk}/change/").context["adminform"].form
    typed = {field.name: field.value() or "" for field in form}
    reply = admin_form(admin_client, "/admin/layers/preset/add/", **typed | {"name": "one"})()
    assert reply.status_code == 302, reply.context["adminform"].form.errors
    assert admin_client.post("/presets/new/", typed | {"name": "two"}).status_code == 200
    for name in ("one", "two"):
        assert Preset.objects.get(name=name).settings == full.settings
    admin_client.post(f"/presets/{full.pk}/edit/", {"timeout": "", "was_timeout": "1h30m"})
    assert full.settings.keys() - Preset.objects.get(pk=full.pk).settings.keys() == {"timeout"}


def test_it_follows_a_renamed_limit_and_keeps_it_from_being_deleted(wrangler):
    nuke, _ = Limit.objects.bulk_create(Limit(name=name, maximum=1) for name in ("nuke", "disk"))
    preset, path = keep(wrangler, limits=["NUKE", "disk"]), f"limits/{nuke.pk}/"
    wrangler.call("patch", path, {"name": "foundry"}, expect=200)
    assert "in use by the preset heavy" in str(wrangler.call("delete", path, expect=409))
    job = wrangler.submit({"preset": "heavy"})
    assert layer_of(wrangler, job)["limits"] == ["disk", "foundry"]
    wrangler.call("delete", f"layers/{job['layers'][0]['id']}/limits/?name=foundry", expect=204)
    wrangler.call("patch", f"presets/{preset['id']}/", {"limits": "disk"}, expect=200)
    wrangler.call("delete", path, expect=204)


def test_a_resubmission_with_other_values_follows_a_renamed_limit(wrangler):
    nuke, _ = Limit.objects.bulk_create(Limit(name=name, maximum=1) for name in ("nuke", "disk"))
    preset = keep(wrangler, limits=["nuke", "disk"])
    job = wrangler.submit({"preset": "heavy"}, params={"take": {"default": "1"}})
    wrangler.call("delete", f"presets/{preset['id']}/", expect=204)
    wrangler.call("patch", f"limits/{nuke.pk}/", {"name": "foundry"}, expect=200)
    path = f"jobs/{job['id']}/resubmit/"
    copy = wrangler.call("post", path, {"values": {"take": "2"}}, expect=201)
    assert layer_of(wrangler, copy)["limits"] == ["disk", "foundry"]
