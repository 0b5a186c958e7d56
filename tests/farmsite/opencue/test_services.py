"""OpenCue's services are presets, through the real pycue and pyoutline."""

import grpc
import opencue
import pytest
from opencue.wrappers.service import Service, ServiceOverride
from opencue_proto import job_pb2, job_pb2_grpc, service_pb2

from tests.farmsite.opencue.studio import refused, shell, start_gateway

GB, GB_IN_KB = 2**30, 2**20
FIELDS = {
    "name": "ours",
    "threadable": True,
    "min_cores": 200,
    "max_cores": 800,
    "min_memory": 6 * GB_IN_KB,
    "min_gpus": 1,
    "max_gpus": 2,
    "min_gpu_memory": GB_IN_KB,
    "tags": ["big", "fast"],
    "timeout": 90,
    "timeout_llu": 5,
    "min_memory_increase": GB_IN_KB,
}
SETTINGS = {
    "threadable": True,
    "min_cores": 2,
    "max_cores": 8,
    "min_memory": 6 * GB,
    "min_gpus": 1,
    "max_gpus": 2,
    "min_gpu_memory": GB,
    "tags": ["big|fast"],
    "timeout": 5400,
    "timeout_llu": 300,
    "min_memory_increase": GB,
}
HOOK = """
from farmsite.hooks import Refusal

def review(job, submission):
    if (user := job["metadata"]["opencue_user"]) != "ana":
        raise Refusal(f"Not you, {user}.")
    job["name"] += "_v2"
    job["layers"][0]["preset"] = "nuke"
"""
LAYERS = '<layers><layer name="main"><cmd>true</cmd><range>1</range></layer></layers>'
SPEC = f"""<spec><show>demo</show><shot>sh010</shot><user>{{user}}</user>
<job name="one"><paused>True</paused>{LAYERS}</job><job name="two">{LAYERS}</job>
<depends><depend type="JOB_ON_JOB"><depjob>two</depjob><onjob>one</onjob></depend></depends></spec>
"""


@pytest.fixture
def ours(studio):
    yield opencue.api.createService(service_pb2.Service(**FIELDS))
    for preset in studio.farm.list("presets/?name=ours"):
        studio.farm.request("DELETE", f"presets/{preset['id']}/")


def as_cuegui_saves(shown, **changes):
    """Its form makes a new message, in MB and with no GPUs."""
    fields = {key: getattr(shown.data, key) for key in ("id", *FIELDS) if "gpus" not in key}
    rounded = {key: value // 1024 * 1024 for key, value in fields.items() if "memory" in key}
    return Service(service_pb2.Service(**fields | rounded | changes))


def test_a_layer_gets_all_of_its_service(studio, ours):
    assert ours.data.id and {key: getattr(ours.data, key) for key in FIELDS} == FIELDS
    layer = studio.layer(service="ours")
    assert {key: studio.rest(layer)[key] for key in SETTINGS} == SETTINGS
    assert list(layer.data.services) == ["ours"]
    refused("ALREADY_EXISTS", "ours", opencue.api.createService, ours.data)


def test_a_specs_own_values_win(studio, ours):
    own = studio.rest(studio.layer(service="ours", cores=16, tags=["general"], timeout=1))
    assert [own[key] for key in ("min_cores", "tags", "timeout")] == [16, [], 60]
    assert not studio.rest(studio.layer(service="ours", cores=0.5))["threadable"]
    whole = studio.rest(studio.layer(service="ours", cores=0))
    assert (whole["min_cores"], whole["max_cores"]) == ("all", None)
    job = studio.launch(shell("render", service="ours"), os="linux")
    assert studio.rest(job.getLayers()[0])["tags"] == ["big|fast", "linux"]


def test_an_unknown_service_is_the_default(studio):
    assert list(studio.layer(service="unheard").data.services) == ["unheard", "default"]
    assert studio.rest(studio.layer(service="ffmpeg"))["min_memory"] == 3355443 * 1024
    assert opencue.api.getService("unheard") is None


def test_an_edit_keeps_what_its_client_cannot_see(studio, ours):
    [preset] = studio.farm.list("presets/?name=ours")
    path = f"presets/{preset['id']}/"
    more = {"env": {"A": "1"}, "max_per_host": 2, "tags": ["a", "b"], "timeout": 90}
    before = studio.farm.patch(path, more | {"min_memory": "3355443K"})
    as_cuegui_saves(opencue.api.getService("ours"), min_cores=400).update()
    assert studio.farm.get(path) == before | {"min_cores": 4}
    scripted = opencue.api.getService("ours")
    scripted.setMinGpus(0)
    scripted.setMaxGpus(0)
    scripted.update()
    assert studio.farm.get(path) == before | {"min_cores": 4, "min_gpus": 0, "max_gpus": None}
    refused("PERMISSION_DENIED", "admin", scripted.delete)
    beyond = {"min_cores": "all", "max_cores": None, "min_memory": "100M", "timeout": "100h"}
    before = studio.farm.patch(path, beyond)
    nearest = {"min_cores": 50, "min_memory": 512 * 1024, "timeout": 4320}
    as_cuegui_saves(opencue.api.getService("ours"), **nearest, timeout_llu=1).update()
    assert studio.farm.get(path) == before | {"timeout_llu": 60}


def test_a_shows_override(studio, ours):
    studio.launch()
    show = opencue.api.findShow("demo")
    show.createServiceOverride(as_cuegui_saves(ours, max_cores=0, timeout=0).data)
    saved = as_cuegui_saves(show.getServiceOverride("ours"), min_memory=GB_IN_KB)
    ServiceOverride(saved).update()
    layer = studio.rest(studio.layer(service="ours"))
    changed = {"max_cores": None, "timeout": 0, "min_memory": GB}
    assert {key: layer[key] for key in SETTINGS} == SETTINGS | changed
    assert opencue.api.getService("ours").data == ours.data
    [override] = show.getServiceOverrides()
    override.delete()
    assert studio.rest(studio.layer(service="ours"))["min_memory"] == 6 * GB
    ours.delete()
    assert "ours" not in [each.name() for each in opencue.api.getDefaultServices()]


def test_a_new_farms_presets_all_submit(studio):
    names = [preset["name"] for preset in studio.farm.list("presets/")]
    layers = [{"name": name, "preset": name, "command": "true"} for name in names]
    preview = studio.farm.post("jobs/?dry_run=true", {"name": "j", "layers": layers})
    assert {"blender", "ffmpeg", "shell"} <= set(names)
    assert len(preview["layers"]) == len(names)


def test_the_sites_hook_amends_and_refuses_a_spec(studio, tmp_path):
    (tmp_path / "rules.py").write_text(HOOK)
    env = {"FARM_SUBMISSION_HOOK": f"{tmp_path}/rules.py:review"}
    address, gateway = start_gateway(studio.farm, env=env)
    with grpc.insecure_channel(address) as channel:
        launch = job_pb2_grpc.JobInterfaceStub(channel).LaunchSpecAndWait
        request = job_pb2.JobLaunchSpecAndWaitRequest
        refused("INVALID_ARGUMENT", "Not you, bob.", launch, request(spec=SPEC.format(user="bob")))
        first, second = launch(request(spec=SPEC.format(user="ana"))).jobs.jobs
    gateway.terminate()
    assert (first.name, second.job_stats.depend_frames) == ("demo-sh010-ana_one_v2", 1)
    [layer] = opencue.api.getJob(first.id).getLayers()
    assert layer.data.min_memory == 2 * GB_IN_KB
