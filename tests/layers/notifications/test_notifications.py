import time
from email.utils import formatdate

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db.models.functions import Now
from rest_framework.exceptions import PermissionDenied

from farmsite.settings import environment
from layers.actions.notifications import save_webhook, send_again
from layers.models import Delivery, Lateness, Webhook
from layers.notifications import sending
from layers.notifications.sending import send_notifications
from sessions.access.actors import FARM
from sessions.access.models import AuditEntry, User
from sessions.models import Event
from sessions.models.events import ANNOUNCED_KINDS
from tests.layers.admin.test_admin import submit as admin_form
from tests.support.ledger import actor, add_host, run_to_end, submit

pytestmark = pytest.mark.django_db


def add_webhook(url, events=ANNOUNCED_KINDS, actor=FARM):
    return save_webhook(None, {"name": url, "url": url, "events": list(events)}, actor=actor)


def lose(name, **fields):
    host = add_host(name)
    return Event.objects.create(kind="host_lost", message=f"{name} is lost.", host=host, **fields)


def send_without_waiting():
    Delivery.objects.update(due_at=Now())
    send_notifications()


def test_a_webhook_set_in_the_admin_gets_one_signed_call(admin_client, web):
    url = "/admin/layers/webhook/add/"
    for wrong in "ftp://127.0.0.1/", "http://a:b@127.0.0.1/", "http://127.0.0.1:x/", "hook":
        assert admin_form(admin_client, url, name="chat", url=wrong)().context["errors"]
    admin_form(admin_client, url, name="chat", url=f"{web.url}/hush?a=1", events=["job_failed"])()
    secret = Webhook.objects.get().secret
    audited = str(AuditEntry.objects.get(target_type="webhook").details)
    assert "127.0.0.1" in audited and "hush" not in audited and secret not in audited
    add_host()
    submit()
    run_to_end()
    job = submit(name="café <b>", max_retries=0)
    run_to_end("failed")
    send_notifications()
    send_without_waiting()

    [call] = web.received
    body = call.verified(secret)
    assert (call.path, body["event"], body["job"]["id"]) == ("/hush?a=1", "job_failed", job.pk)
    assert (body["job"]["name"], body["job"]["counts"]["dead"]) == ("café <b>", 1)
    assert body["id"] == call.headers["X-Farm-Delivery"] == str(Delivery.objects.get().uuid)


def test_a_chat_gets_a_message_in_which_a_name_pings_and_links_nothing(web, settings):
    settings.FARM_PUBLIC_URL = "https://farm.test"
    secret = add_webhook(web.url).secret
    add_host()
    job = submit(name="R&D &lt; <!channel> ` @everyone [a](b)")
    run_to_end()
    web.statuses, web.answer = [200], b"ok"
    send_notifications()

    body, link = web.received[0].verified(secret), f"https://farm.test/jobs/{job.pk}/"
    rest = f"' @\u200beveryone [a](b) succeeded.` {link}"
    assert body["text"] == f"`Job R&D &amp;lt; &lt;!channel&gt; {rest}"
    assert body["content"] == f"`Job R&D &lt; <!channel> {rest}"
    assert body["allowed_mentions"] == {"parse": []}
    assert body["message"] == f"Job {job.session.name} succeeded."
    assert Delivery.objects.get().answer == "HTTP 200: ok"


@pytest.mark.parametrize(
    ("header", "seconds"), [("90", 90), ("90.5", 90.5), ("date", 600), ("9" * 400, 86400)]
)
def test_retry_after_holds_the_whole_webhook_and_the_answer_is_kept(web, header, seconds):
    add_webhook(web.url)
    web.statuses, web.answer = [429], b"rate_limited\0\xff" + b"." * 5000
    web.retry_after = formatdate(time.time() + 600, usegmt=True) if header == "date" else header
    lose("one"), lose("two")
    send_notifications()
    refused = Delivery.objects.earliest("pk")
    assert "HTTP 429: rate_limited" in refused.error and len(refused.answer) < 1100
    assert seconds - 30 < (refused.due_at - refused.tried_at).total_seconds() <= seconds
    lose("three")
    send_without_waiting()
    assert len(web.received) == 1
    Webhook.objects.update(wait_until=Now())
    while Delivery.objects.filter(state="pending").exists():
        send_without_waiting()
    assert len(web.received) == 4


def test_only_an_admin_sets_an_address(web):
    with pytest.raises(PermissionDenied):
        add_webhook(web.url, actor=actor())


def test_an_event_that_commits_after_a_later_one_is_not_missed(web):
    add_webhook(web.url)
    lose("later", pk=1000)
    send_notifications()
    lose("earlier", pk=999)
    send_notifications()
    secret = Webhook.objects.get().secret
    assert [call.verified(secret)["host"]["name"] for call in web.received] == ["later", "earlier"]


def test_failures_back_off_and_end_and_no_redirect_is_followed(web, admin_client):
    add_webhook(web.url)
    web.statuses = [302] + [500] * len(sending.RETRY_SECONDS)
    lose("node")
    send_notifications()
    send_notifications()
    assert len(web.received) == 1
    assert "Redirects are not followed" in admin_client.get("/admin/layers/delivery/").text
    waits = []
    while (delivery := Delivery.objects.get()).state == "pending":
        waits.append((delivery.due_at - delivery.tried_at).total_seconds())
        send_without_waiting()
    assert (delivery.state, waits) == ("failed", list(sending.RETRY_SECONDS))
    send_again(delivery.pk, actor=FARM)
    send_notifications()
    assert Delivery.objects.get().state == "sent"
    assert {(call.path, call.body) for call in web.received} == {("/", web.received[0].body)}


def test_a_server_that_never_finishes_its_answer_holds_up_no_other(web, monkeypatch):
    monkeypatch.setattr(sending, "LONGEST_RUN_SECONDS", 1.5)
    slow, quick = add_webhook(f"{web.url}/drip"), add_webhook(web.url)
    lose("node")
    send_notifications()
    assert slow.deliveries.get().error == "The answer took too long."
    assert quick.deliveries.get().state == "sent"


def test_the_owner_gets_mail_whose_headers_no_name_can_add_to(smtp):
    add_host()
    job = submit(by=actor("ann", "artist"))
    User.objects.update(email="ann@studio.test")
    User.objects.create(username="boss", role="wrangler", email="boss@studio.test")
    job.session.name = "café\r\nBcc: eve@studio.test"
    job.session.save(update_fields=["name"])
    run_to_end()
    smtp.statuses = [421]
    send_notifications()
    assert "421" in Delivery.objects.get().error
    send_without_waiting()

    [(recipients, message)] = smtp.received
    assert (recipients, message["Bcc"]) == (["ann@studio.test"], None)
    assert message["Subject"].strip() == "[Farmsite] Job café Bcc: eve@studio.test succeeded."
    assert "Frames: 1 succeeded" in message.get_content()


def test_hosts_lost_together_make_one_mail_for_each_wrangler(smtp):
    for role in "artist", "wrangler", "admin":
        User.objects.create(username=role, role=role, email=f"{role}@studio.test")
    User.objects.create(username="left", role="wrangler", email="x@studio.test", is_active=False)
    first = lose("node0")
    send_notifications()
    for number in range(1, 30):
        lose(f"node{number}")
    Delivery.objects.filter(event=first).update(due_at=Now())
    send_notifications()
    send_without_waiting()

    assert sorted(to for [to], _ in smtp.received) == ["admin@studio.test", "wrangler@studio.test"]
    for _, message in smtp.received:
        assert message["Subject"] == "[Farmsite] 30 hosts are lost"
        assert "node29 is lost." in message.get_content()


def test_jobs_that_become_late_together_make_one_mail_for_each_person(smtp, web):
    add_webhook(web.url)
    jobs = [submit(name=f"sh{n}", by=actor(who, "artist")) for n, who in enumerate("abb")]
    actor("boss")
    for user in User.objects.all():
        User.objects.filter(pk=user.pk).update(email=f"{user.username}@studio.test")
    Lateness.objects.bulk_create(Lateness(job=job, deadline=Now(), since=Now()) for job in jobs)
    for count, job in enumerate(jobs):
        assert (len(smtp.received), len(web.received)) == (0, count)
        Lateness.objects.filter(job=job).update(announced=True)
        Event.objects.create(kind="job_late", message=f"{job} is late.", session_id=job.pk)
        send_notifications()

    assert sorted((to[:-12], mail["Subject"]) for [to], mail in smtp.received) == [
        ("a", "[Farmsite] sh0 is late."),
        ("b", "[Farmsite] 2 jobs are late"),
        ("boss", "[Farmsite] 3 jobs are late"),
    ]
    [body] = [mail.get_content() for [to], mail in smtp.received if to == "boss@studio.test"]
    assert all(f"{job} is late.\r\n" in body for job in jobs)
    assert len(web.received) == 3


def test_the_mail_setting_is_read_or_refused_by_name(monkeypatch):
    monkeypatch.setenv("FARM_EMAIL_URL", "smtp+tls://ann:p%40s+s@mail.studio.test")
    read = environment.mail_server()
    keys = "HOST", "PORT", "HOST_USER", "HOST_PASSWORD", "USE_TLS", "USE_SSL"
    values = ["mail.studio.test", 587, "ann", "p@s+s", True, False]
    assert [read[f"EMAIL_{key}"] for key in keys] == values
    for wrong in "mail.studio.test", "smtp://", "smtp://mail.test:x", "smtp://mail.test?tls=1":
        monkeypatch.setenv("FARM_EMAIL_URL", wrong)
        with pytest.raises(ImproperlyConfigured, match="FARM_EMAIL_URL"):
            environment.mail_server()
