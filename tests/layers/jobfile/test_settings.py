"""A declared setting appears everywhere, with no other code."""

import html
import json
import re

import pytest
from django.db import models
from django.utils.html import strip_tags

from farmsite.cli.changes import read_changes
from layers.jobfile.document import load_document
from layers.models import Job, Layer, Preset
from sessions.models import Limit, Pool
from tests.layers.admin.test_admin import submit as admin_form
from tests.support import ledger

# A value besides the default, by kind of parser or, where that cannot know one, by key.
BY_KEY = {
    "pool": "fx",
    "limits": ["nuke"],
    "preset": "empty",
    "frames": "1, 100-2, 200",
    "command": ["go", "a b"],
    "worker": True,
    "outputs": ["a, b.exr"],
    "log_rules": [{"pattern": "a\tb" * 90, "action": "back_off"}],
    "reservation": None,  # tests/reservations puts jobs in them.
}
BY_PARSER = {
    "BooleanField": True,
    "CountField": 7,
    "CoresField": 2.5,
    "CoresOrAllField": 2.5,
    "SizeField": "1.5K",
    "DurationField": "1h30m",
    "MomentField": "2040-01-31T18:00:00Z",
    "EnvField": {"KEY": "hush"},
    "MetadataField": {"take": 3},
    "TagsField": ["a|b", "!c"],
    "ProgressPatternField": r"(\d+)% ",
}


def samples(model):
    def sample(setting):
        *_, last_choice = getattr(setting.parser, "choices", ["text"])
        by_parser = BY_PARSER.get(type(setting.parser).__name__, last_choice)
        return BY_KEY.get(setting.key, by_parser)

    # A step fixes its layer's command, so the tests of openjd/ try that key.
    return {key: sample(each) for key, each in model.SETTINGS.items() if key != "openjd"}


def work_of(model, job):
    return Job.objects.get(pk=job.pk) if model is Job else Layer.objects.get(job=job.pk)


def changeable(model, work):
    return {each.key: each.value(work) for each in model.changeable_settings()}


@pytest.fixture
def full(db):
    """A job whose file gave every setting."""
    Pool.objects.create(name="fx")
    Limit.objects.create(name="nuke", maximum=1)
    Preset.objects.create(name="empty")
    return ledger.submit(samples(Layer), **samples(Job))


@pytest.fixture(params=[Job, Layer])
def model(request):
    return request.param


def test_a_job_file_sets_each_and_reads_back(full):
    written = [work_of(model, full).job_file_settings() for model in (Job, Layer)]
    assert Job.SETTINGS.keys() - written[0].keys() == {"reservation"}
    assert Layer.SETTINGS.keys() - written[1].keys() == {"openjd"}
    job, layer = (load_document(json.dumps(each).encode()) for each in written)
    again = ledger.submit(layer, **job)
    for model in (Job, Layer):
        for each in model.SETTINGS.values():
            assert each.stored(work_of(model, again)) == each.stored(work_of(model, full))


def test_defaults_are_left_out_of_what_reads_back(db):
    job = ledger.submit()
    assert work_of(Job, job).job_file_settings() == {"name": "job"}
    assert work_of(Layer, job).job_file_settings() == {"name": "render", "command": ["true"]}


def test_a_columns_default_is_the_job_files(model):
    for each in model.SETTINGS.values():
        if isinstance(each.home, models.Field) and each.home.has_default():
            assert each.home.get_default() == each.default


def test_farm_set_changes_each_and_the_history_tells(model, full, wrangler, admin_client):
    job, wanted = ledger.submit(), changeable(model, work_of(model, full))
    path = f"{model._meta.model_name}s/{work_of(model, job).pk}/"
    words = [f"{key}={json.dumps(samples(model)[key])}" for key in wanted]
    if model is Job:
        wanted["metadata"] = {"take": "3"}  # The command line reads YAML, where it is text.
    for word in words:
        reply = wrangler.call("patch", path, read_changes([word], replace=True), expect=200)
    assert {key: reply[key] for key in wanted} == wanted
    page = html.unescape(strip_tags(admin_client.get(f"/jobs/{job.pk}/").text))
    told = dict(re.findall(r"update \w+(?: render)?: (\w+) .*? → (.*)", page))
    assert told.keys() == wanted.keys()
    assert not re.search(r"True|None|\dT\d|5400|1536|hush", " ".join(told.values()))


def test_only_a_secret_is_kept_from_a_colleague(model, full, colleague):
    work = work_of(model, full)
    reply = colleague.read(f"{model._meta.model_name}s/{work.pk}/")
    for key, each in model.SETTINGS.items():
        assert reply[key] == (None if each.secret else each.value(work))


def test_the_admins_form_changes_each(model, full, admin_client):
    job, url = ledger.submit(), f"/admin/layers/{model._meta.model_name}/{{}}/change/"
    form = admin_client.get(url.format(work_of(model, full).pk)).context["adminform"].form
    typed = {field.name: field.value() or "" for field in form}
    reply = admin_form(admin_client, url.format(work_of(model, job).pk), **typed)()
    assert reply.status_code == 302, reply.context["adminform"].form.errors
    assert changeable(model, work_of(model, job)) == changeable(model, work_of(model, full))


def test_the_job_pages_editor_changes_each(model, full, admin_client):
    job = ledger.submit()
    page = admin_client.get(f"/jobs/{full.pk}/?settings=all").text
    owner = "job" if model is Job else work_of(model, full).pk
    layer = {} if model is Job else {"layer": work_of(model, job).pk}
    for key, typed in re.findall(rf'id="setting-{owner}-(\w+)"[^>]*? data-value="([^"]*)"', page):
        form = {"setting": key, "value": html.unescape(typed), **layer}
        assert admin_client.post(f"/jobs/{job.pk}/setting/", form).status_code == 200, key
    assert changeable(model, work_of(model, job)) == changeable(model, work_of(model, full))


def test_a_fixed_setting_is_refused(full, wrangler, admin_client):
    layer = work_of(Layer, full).pk
    for key in (key for key, each in Layer.SETTINGS.items() if each.fixed):
        wrangler.refusal("patch", f"layers/{layer}/", {key: "2"}, expect=400)
        form = {"setting": key, "value": "2", "layer": layer}
        assert admin_client.post(f"/jobs/{full.pk}/setting/", form).status_code == 400
