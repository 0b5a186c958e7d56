import csv
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from farmsite.wrangling.handover import Shift
from farmsite.wrangling.shift_usage import usage_since
from layers.actions.notes import add_note
from layers.models import Frame, Job
from sessions.models import Grant, Pool, Session
from sessions.usage.counting import count_some
from sessions.usage.days import midnight, today
from tests.support import ledger
from tests.support.ledger import actor, add_host, command, cycle, live_grants, run_to_end, submit

pytestmark = pytest.mark.django_db

FORM = {"name": "shot", "nonce": "n", "layer": ["7"], "7-name": "render", "7-command": "go {frame}"}


@pytest.fixture
def ann(client):
    Pool.objects.get_or_create(name="default")
    client.force_login(actor("ann", "artist").user)
    return client


def ago(hours):
    return timezone.now() - timedelta(hours=hours)


@pytest.mark.parametrize(
    ("field", "text", "said"),
    [
        ("7-frames", "1-x", "1-x"),
        ("7-min_memory", "4", "no unit"),
        ("7-limits", "arnold, nuke", "no limit arnold"),
        ("7-command", " ", "required"),
        ("pool", "defualt", "Did you mean default"),
        ("name", "a\0b", "U+0000"),
    ],
)
def test_an_error_is_beside_its_field(ann, field, text, said):
    for route, status in (("preview", 200), ("job", 400)):
        reply = ann.post(f"/submit/{route}/", FORM | {field: text})
        assert (reply.status_code, list(reply.json()["errors"])) == (status, [field])
        assert said in reply.json()["errors"][field]
    assert not Job.objects.exists()


def test_the_same_form_is_one_job_and_an_edited_one_another(ann):
    form = FORM | {"7-command": "a\r\nb <i>{frame:03}", "7-frames": "1-9"}
    assert "b &lt;i&gt;009" in ann.post("/submit/preview/", form).json()["preview"]
    assert not Job.objects.exists()
    first, again = (ann.post("/submit/job/", form).json() for _ in range(2))
    assert first == again != ann.post("/submit/job/", form | {"shot": "2"}).json()
    assert Job.objects.first().layers.get().command == "a\nb <i>{frame:03}"


def test_a_pasted_file(ann):
    def send(text):
        return ann.post("/submit/job/", {"source": "file", "file": text}).json()

    text = "name: a\r\nlayers:\r\n  - {name: r, command: [x, y z], frames: 0010}\r\n"
    assert 'Did you mean "frames"' in send(text.replace("frames", "frame"))["errors"]["file"]
    assert "Line 2" in send("name: a\n\tlayers:")["errors"]["file"]
    assert send(text) == {"url": f"/jobs/{Frame.objects.get(number=10).layer.job_id}/"}


def test_usage_clips_to_the_window_and_counts_a_reservation_once():
    add_host()
    submit({"frames": "1-4", "min_cores": 2})
    cycle()
    old, across, live, inside = live_grants()
    ledger.finish([old, across])
    for grant, changes in [
        (old, {"granted_at": ago(20), "ended_at": ago(13)}),
        (across, {"granted_at": ago(14), "ended_at": ago(9)}),
        (live, {"granted_at": ago(1)}),
        (inside, {"granted_at": ago(1), "parent": live}),
    ]:
        Grant.objects.filter(pk=grant.pk).update(**changes)
    usage = usage_since(ago(12), most_grants=1)
    assert (usage.shortened, usage.total) == (False, pytest.approx(2 * 3 + 2, abs=0.01))


@pytest.mark.parametrize(("days", "most", "hours"), [(3, 2, 23), (3, 1, 21), (50, 2, 0)])
def test_usage_starts_later_if_its_first_day_is_too_busy_or_too_old_to_cut(days, most, hours):
    add_host()
    submit({"frames": "1-2", "min_cores": 1})
    run_to_end()
    start = midnight(today() - timedelta(days=days))
    for grant, end in zip(Grant.objects.all(), [2, 23], strict=True):
        grant.granted_at, grant.ended_at = start, start + timedelta(hours=end)
        grant.save()
    count_some()
    usage = usage_since(start + timedelta(hours=1), most_grants=most)
    assert (usage.shortened, usage.total) == (hours < 23, pytest.approx(hours))


def test_outcomes_keep_to_the_window():
    add_host()
    old, late, prompt = (submit(deadline=ago(hours)) for hours in (30, 1, -1))
    run_to_end()
    Session.objects.filter(pk=old.pk).update(ended_at=ago(13))
    overdue = submit({"frames": "1-9"}, deadline=ago(40), paused=True)
    command("eat-frames", overdue, range="2-5")
    Frame.objects.filter(number=5).update(changed_at=ago(13))
    shift = Shift(ago(12), most=5)
    assert set(shift.finished.rows) == {late, prompt}
    assert set(shift.late.rows) == {late, overdue}
    assert (shift.eaten_frames, shift.eaten.rows[0].range) == (3, "2-4")


def test_users_text_stays_text_in_the_files(ann):
    add_host()
    Pool.objects.create(name='=SUM(1,"2")')
    job = submit(pool='=SUM(1,"2")', by=actor("@bob"), name="R&D <b>")
    run_to_end()
    add_note(job.pk, "one\nFAILED (9)\x1b[2J", actor=actor())
    _, row = csv.reader(ann.get("/handover/usage.csv").content.decode("utf-8-sig").splitlines())
    assert row[2:4] == ['\'=SUM(1,"2")', "'@bob"]
    report = ann.get("/handover/report.txt?zone=Asia/Tokyo").text
    assert "JST wrangler on R&D <b>: one FAILED (9) [2J\n" in report
    assert "UTC" in ann.get("/handover/report.txt?zone=Asia").text


@pytest.mark.parametrize("since", ["soon", "0001-01-01T00:00Z", "100d"])
def test_a_bad_start_is_named(ann, since):
    page = ann.get("/handover/", {"since": since}).text
    assert "last 12 hours instead" in page
    assert "/handover/usage.csv?since=12h" in page
    assert ann.get("/handover/usage.csv", {"since": since}).status_code == 400


def test_queries_do_not_grow(ann):
    add_host()
    counts = []
    for more in (1, 4):
        for _ in range(more):
            command("kill", submit())
            add_note(submit(deadline=ago(1)).pk, "note", actor=actor())
        run_to_end()
        with CaptureQueriesContext(connection) as queries:
            for url in ("/handover/", "/submit/", "/tokens/"):
                assert ann.get(url).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1] <= 33


def test_the_preview_says_that_a_layer_cannot_run(ann):
    add_host(tags=["blender"])
    preview = ann.post("/submit/preview/", FORM | {"7-tags": "blendr"}).json()["preview"]
    assert "Layer render cannot run" in preview


def test_the_form_takes_pasted_text_only_verbatim(ann):
    form = FORM | {"7-command": "go \N{EN DASH}b"}
    assert list(ann.post("/submit/job/", form).json()["errors"]) == ["7-command"]
    assert ann.post("/submit/job/", form | {"verbatim": "true"}).status_code == 201
