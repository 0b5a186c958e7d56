import pytest
from django.db.models.functions import Now
from rest_framework.exceptions import ValidationError

from farmsite.wrangling.rush import preview_rush
from layers.actions.settings import update_job
from layers.actions.urgency import boost_job
from layers.models import Job
from sessions.access.models import AuditEntry
from sessions.snapshot import take_snapshot
from tests.support.ledger import actor, add_host, cycle, finish, live_grants, submit

pytestmark = pytest.mark.django_db


def priority_after_a_sweep(job, *, expired):
    if expired:
        Job.objects.exclude(boosted_until=None).update(boosted_until=Now())
    cycle(sweep=True)
    return Job.objects.get(pk=job.pk).session.priority


def test_a_boost_expires_to_the_priority_before_the_first():
    submit(priority=70)
    job = submit(priority=20)
    for _ in range(2):
        boost_job(job.pk, 3600, actor=actor())
    assert priority_after_a_sweep(job, expired=False) == 71
    assert priority_after_a_sweep(job, expired=True) == 20
    entry = AuditEntry.objects.get(action="end-boost")
    assert (entry.user, entry.details) == ("farm", {"priority": {"from": 71, "to": 20}})


def test_a_priority_set_by_hand_outlives_the_boost():
    job = submit()
    boost_job(job.pk, 3600, actor=actor())
    update_job(job.pk, {"priority": 80}, actor=actor())
    assert priority_after_a_sweep(job, expired=True) == 80


@pytest.mark.parametrize("seconds", [0, 8 * 86400])
def test_a_boost_has_bounds(seconds):
    with pytest.raises(ValidationError):
        boost_job(submit().pk, seconds, actor=actor())


def test_preemption_takes_what_the_preview_named_and_spares_the_exempt():
    add_host(cores=6)
    exempt, loser = submit({"frames": "1-2"}, no_preempt=True), submit({"frames": "1-9"})
    cycle()
    job = submit({"min_cores": 3})
    rush = preview_rush(job, take_snapshot())
    assert [(loss.session.id, loss.millicores) for loss in rush.losses] == [(loser.pk, 3000)]
    named = [*rush.grant_ids, live_grants(exempt)[0].pk]
    boost_job(job.pk, 60, preempt=named, actor=actor())
    stopping = [grant for grant in live_grants() if grant.state == "removing"]
    assert {grant.pk for grant in stopping} == set(rush.grant_ids)
    finish(stopping, "killed")
    assert len(live_grants(job)) == 1


def test_the_preview_admits_a_tie_at_the_top_of_the_scale():
    submit(priority=100)
    assert preview_rush(submit(), take_snapshot()).still_ahead == 1


def test_a_boost_is_ended_early_over_rest(wrangler):
    submit(priority=70)
    path = f"jobs/{submit(priority=20).pk}/"
    assert wrangler.call("post", f"{path}boost/", {"duration": "1h"}, expect=200)["priority"] == 71
    job = wrangler.call("post", f"{path}end-boost/", expect=200)
    assert (job["priority"], job["boosted_until"]) == (20, None)
    assert wrangler.refusal("post", f"{path}end-boost/", expect=409)["code"] == "not_boosted"
