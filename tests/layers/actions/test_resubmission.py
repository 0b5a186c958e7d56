"""Exporting a job, and submitting it again."""

import pytest
from rest_framework.exceptions import PermissionDenied

from farmsite.cli.again import job_file_text
from layers.actions.dependencies import add_dependency
from layers.actions.exporting import export_job
from layers.actions.resubmission import resubmit_job
from layers.actions.unblocking import unblock_frames
from layers.jobfile.declaring import StoredSettings
from layers.jobfile.document import load_document
from layers.models import Frame, Job, Layer, Preset
from sessions.access.models import AuditEntry, User
from sessions.common.errors import Conflict
from sessions.models import Limit, Pool
from tests.layers.jobfile.test_settings import samples
from tests.support.ledger import (
    actor,
    add_host,
    command,
    cycle,
    live_grants,
    recut,
    report,
    run_to_end,
    state_of,
    submit,
)

pytestmark = pytest.mark.usefixtures("db", "checked")

BY_FRAME = {"layer": "render", "type": "frame_by_frame"}
SHOT = (
    {"name": "prepare"},
    {"name": "render", "frames": "1-5", "depends": ["prepare"]},
    {"name": "comp", "frames": "1-5", "depends": [BY_FRAME]},
    {"name": "movie", "depends": ["comp"]},
)


def settings_of(job):
    return [dict(StoredSettings(each)) for each in (job, *job.layers.all())]


def ranges(job):
    return dict(job.layers.values_list("name", "range"))


def with_a_dead_frame(**settings):
    add_host()
    job = submit(*SHOT, max_retries=0, **settings)
    bad = Frame.objects.get(layer__job=job, layer__name="render", number=3)
    cycle()
    while grants := live_grants():
        for grant in grants:
            report(grant, cause="failed" if grant.unit == bad.pk else "succeeded")
        cycle()
    return job


@pytest.mark.parametrize(("metadata", "opening"), [({"take": 3}, "{"), ({"take": "3"}, "name:")])
def test_every_setting_and_kind_of_dependency_comes_back(metadata, opening, wrangler):
    Pool.objects.create(name="fx")
    Limit.objects.create(name="nuke", maximum=1)
    Preset.objects.create(name="empty")
    earlier = submit()
    depends = [BY_FRAME, {"job": earlier.pk, "when": "ended"}, {"layer": "render", "frame": 2}]
    odd = {"name": "no", "frames": "1-3", "command": "echo {frmae}", "verbatim": True}
    layers = samples(Layer), {"frames": "1-3"}, odd | {"depends": depends}
    job = submit(*layers, **samples(Job) | {"metadata": metadata})
    frame = Frame.objects.get(layer__name="no", number=3)
    add_dependency({"type": "whole", "layer": "text"}, job.pk, None, frame.pk, actor=actor())
    recut(job.layers.get(name="render"), frames="1-9")
    document = wrangler.read(f"jobs/{job.pk}/file/")
    assert job_file_text(document).startswith(opening)
    read = load_document(job_file_text(document).encode())
    copy = submit(*read.pop("layers"), **read)
    assert settings_of(copy) == settings_of(Job.objects.get(pk=job.pk))
    assert document["layers"][2]["depends"] == [*depends, {"layer": "text", "for_frame": 3}]
    assert export_job(copy, actor()) == document


def test_others_get_no_variables_and_cannot_resubmit():
    job = submit({"env": {"B": "hush"}}, env={"A": "hush"}, by=actor("ann", "artist"))
    assert "hush" not in str(export_job(job, actor("bob", "artist")))
    assert str(export_job(job, actor("ann"))).count("hush") == 2
    with pytest.raises(PermissionDenied):
        resubmit_job(job.pk, actor=actor("bob"))


def test_the_new_job_has_the_first_ones_owner_and_confinement():
    ann, root = actor("ann", "artist"), actor("root", "admin")
    for author, by, confined in [(ann, root, True), (ann, actor(), True), (root, actor(), False)]:
        new = resubmit_job(submit(by=author).pk, actor=by)
        assert (new.session.user, new.session.confined) == (author.user, confined)
        assert AuditEntry.objects.get(job_id=new.pk, action="submit").user == by.name


def test_a_wrangler_changes_no_value_of_an_admins_job_and_submits_for_nobody_who_has_left():
    root = actor("root", "admin")
    job = submit({"command": ["{param.program}"]}, params={"program": {"default": "true"}}, by=root)
    with pytest.raises(PermissionDenied):
        resubmit_job(job.pk, actor=actor(), values={"program": "false"})
    User.objects.filter(username="root").update(is_active=False)
    with pytest.raises(Conflict, match="deactivated"):
        resubmit_job(job.pk, actor=actor())


@pytest.mark.parametrize("only", ["dead", "missing"])
def test_only_the_dead_frames_and_what_waits_for_them(only):
    new = resubmit_job(with_a_dead_frame().pk, actor=actor(), only=only)
    assert ranges(new) == {"render": "3", "comp": "3", "movie": "1"}
    assert new.layers.get(name="comp").counts["depend"] == 1
    run_to_end()
    assert state_of(new) == "succeeded"
    with pytest.raises(Conflict, match=f"no {only} frames"):
        resubmit_job(new.pk, actor=actor(), only=only)


def test_unfinished_frames_that_they_need_come_too():
    add_host(cores=1)
    job = submit({"frames": "1-3"}, {"name": "movie", "depends": ["render"]}, max_retries=0)
    for cause in ("failed", "succeeded"):
        cycle()
        report(live_grants()[0], cause=cause)
    cycle()
    with pytest.raises(Conflict, match="is active"):
        resubmit_job(job.pk, actor=actor(), only="dead")
    command("kill", job)
    assert ranges(resubmit_job(job.pk, actor=actor(), only="dead"))["render"] in ("1,3", "1-3x2")


def test_a_travelling_job_keeps_its_inputs_and_remakes_what_its_frames_read():
    job = submit(*SHOT, inputs=[], workdir="/shot")
    command("mark-done-frames", job.layers.get(name="prepare"))
    command("kill", job)
    new = resubmit_job(job.pk, actor=actor(), only="missing")
    assert (new.inputs_id, ranges(new)) == (job.inputs_id, ranges(job))
    assert resubmit_job(job.pk, actor=actor("other")).inputs_id == job.inputs_id


def test_values_change_one_at_a_time_over_several_resubmissions(wrangler):
    params = {"last": {"type": "int", "default": 2}, "shot": {}}
    layer = {"frames": "1-{param.last}", "command": ["go", "{param.shot}"]}
    job_id = submit(layer, params=params, values={"shot": "a"}).pk
    for values in ({"last": "4"}, {}, {"shot": "b"}):
        wrangler.call("post", f"jobs/{job_id}/resubmit/", {"values": values}, expect=201)
        job_id = Job.objects.latest("pk").pk
    assert Layer.objects.values_list("range", "command").get(job=job_id) == ("1-4", ["go", "b"])
    for job in (job_id, submit().pk):
        wrangler.call("post", f"jobs/{job}/resubmit/", {"values": {"nope": 1}}, expect=400)


def test_an_open_job_description_job_is_exported_and_resubmitted(wrangler):
    space = {"taskParameterDefinitions": [{"name": "N", "type": "INT", "range": "1-3"}]}
    script = {"actions": {"onRun": {"command": "echo", "args": ["{{Param.Word}}"]}}}
    template = {
        "specificationVersion": "jobtemplate-2023-09",
        "name": "say {{Param.Word}}",
        "parameterDefinitions": [{"name": "Word", "type": "STRING", "default": "hi"}],
        "steps": [{"name": "say", "parameterSpace": space, "script": script}],
    }
    wrangler.call("post", "jobs/", template, expect=201)
    job = Job.objects.get()
    assert settings_of(resubmit_job(job.pk, actor=actor())) == settings_of(job)
    assert str(resubmit_job(job.pk, actor=actor(), values={"Word": "bye"})) == "say bye"
    command("mark-done-frames", job, range="1-2")
    command("kill", job)
    rest = resubmit_job(job.pk, actor=actor(), only="missing")
    assert Frame.objects.get(layer__job=rest).parameters == {"N": "3"}
    with pytest.raises(PermissionDenied, match="Open Job Description"):
        export_job(job, actor("bob", "artist"))


def test_a_frame_that_was_unblocked_waits_again_in_the_next_job():
    job = submit(*SHOT[:2])
    unblock_frames(job.pk, [Frame.objects.get(number=3).pk], actor=actor())
    assert export_job(job, actor())["layers"][1]["depends"] == ["prepare"]
    assert resubmit_job(job.pk, actor=actor()).layers.get(name="render").counts["depend"] == 5
