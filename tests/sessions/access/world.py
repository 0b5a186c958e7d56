"""A small farm with one of everything, all of it the owner's, and a caller in each role."""

from contextlib import contextmanager
from datetime import timedelta

from django.db import transaction
from django.test import Client
from django.utils import timezone

from layers.models import Delivery, Dependency, Frame, Job
from sessions.access.models import AuditEntry, Token
from sessions.access.tokens import issue_token, sign_in_path
from sessions.burst.models import HostShape
from sessions.ledger import SIZES
from sessions.models import Event, Grant, LogChunk, Presence, Service, Slot, Thumbnail
from sessions.protocol import CAPABILITIES
from sessions.services import beat
from tests.sessions.access.table import INPUT, OUTPUT, PASSWORD, TEMPLATE
from tests.support.api import caller
from tests.support.files import upload, upload_outputs
from tests.support.ledger import actor, add_host, command, cycle, finish, live_grants

PEOPLE = {"owner": "artist", "colleague": "artist", "wrangler": "wrangler", "admin": "admin"}
ABLE = {"capabilities": list(CAPABILITIES)}
SECRET = "hush-hush"  # In every environment.
MARKUP = "<i onclick=x>markedname"  # In every name, and in a log.


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


class World:
    def __init__(self):
        people = {name: caller(name, role) for name, role in PEOPLE.items()}
        self.owner, self.wrangler = people["owner"], people["wrangler"]
        for person in people.values():
            person.user.set_password(PASSWORD)
            person.user.save()
        self.ids = {}
        self._add_resources()
        self._add_shape()
        self._add_job()
        self._add_session()
        self._run()
        self.wrangler.call("post", f"jobs/{self.ids['job']}/boost/", {"duration": "1h"}, expect=200)
        theirs = self.wrangler.submit({"name": "theirjob", "depends": [{"job": self.ids["job"]}]})
        self.tokens = {name: person.token for name, person in people.items()} | {
            "agent": issue_token(kind=Token.Kind.AGENT, host_name=MARKUP),
            "driver": issue_token(self.owner.user, job_id=self.ids["job"]),
            "other_driver": issue_token(self.wrangler.user, job_id=theirs["id"]),
        }
        self.cookies = {name: self._cookie(person.user) for name, person in people.items()}
        self.ids |= {
            "token": self._made(self.owner, "tokens/", name=MARKUP),
            "link": sign_in_path(self.owner.user).split("/")[2],
            "audit": AuditEntry.objects.filter(job_id=self.ids["job"]).last().pk,
            "event": Event.objects.create(kind="vanished", message=MARKUP).pk,
            "user": self.owner.user.pk,
            "note": self._made(self.owner, "jobs/{job}/notes/", text=MARKUP),
        }
        self._add_settings(people["admin"])

    def _add_settings(self, admin):
        webhook = self._made(admin, "webhooks/", name=MARKUP, url=f"https://a.test/{SECRET}")
        delivery = Delivery.objects.create(
            event_id=self.ids["event"], webhook_id=webhook, payload={}
        )
        self.ids |= {
            "webhook": webhook,
            "delivery": delivery.pk,
            "path-mapping": self._made(
                admin, "path-mappings/", name=MARKUP, linux="/a", macos="/b"
            ),
            "job-template": self._made(admin, "job-templates/", name=MARKUP, text=TEMPLATE),
            "preset": self._made(admin, "presets/", name=MARKUP, show=MARKUP, tags=["a"]),
            "batch": "wedge",
            "allotment": self._made(admin, "allotments/", user="colleague", memory="1G"),
        }

    def _made(self, person, path, **body):
        response = person.post(path.format(**self.ids), body)
        assert response.status_code in (201, 202), response.content
        return response.json().get("id")

    def _add_resources(self):
        for kind in Service.Kind:
            beat(kind)
        owned = {"owner": self.owner.user, "tags": ["main", MARKUP], **ABLE}
        self.ids["host"] = add_host(MARKUP, cores=16, **owned).pk
        add_host("spare", owner=self.owner.user, locked=True, lock_reason=MARKUP, **ABLE)
        self.ids["retired_host"] = add_host("retired", state="left").pk
        long_ago = timezone.now() - timedelta(days=1)
        Presence.objects.filter(host__name="retired").update(connection=None, seen_at=long_ago)
        self.ids["pool"] = self._made(self.wrangler, "pools/", name=MARKUP)
        self.ids["limit"] = self._made(self.wrangler, "limits/", name="nuke", maximum=1)
        self._made(self.wrangler, "limits/", name="arnold", maximum=9)

    def _add_shape(self):
        now = timezone.now()
        shape = HostShape.objects.create(name="cpu", millicores=1000, memory=2**30, max_hosts=1)
        shape.setbacks.create(kind="refused", message=MARKUP, failures=1, since=now, retry_at=now)
        agent = shape.agents.create(
            state="ended", reason=MARKUP, created_at=now, ended_at=now, time_limit=shape.time_limit
        )
        self.ids |= {"host-shape": shape.pk, "burst-agent": agent.pk}
        self.ids["entry"] = f"burst-{shape.pk}-refused"

    def _add_job(self):
        env = {"env": {"KEY": SECRET}}
        first = {"name": MARKUP, "frames": "1-3", "limits": ["arnold"], "outputs": ["a.{frame}"]}
        second = {"name": "comp", "depends": [{"layer": MARKUP}], "command": ["echo", MARKUP]}
        ended = Job.objects.get(pk=self.owner.submit(paused=True)["id"])
        self.ids["ended_job"] = command("kill", ended, by=actor("owner", "artist")).job_id
        self.ids["earlier_job"] = self.owner.submit(paused=True)["id"]
        inputs = upload(self.owner, {"scene": INPUT})
        self.ids |= inputs
        settings = {"name": MARKUP, "show": MARKUP, "max_retries": 0, "inputs": inputs, **env}
        settings |= {"batch": "wedge", "params": {"key": {}}, "values": {"key": SECRET}}
        last = {"name": "last", "approval": True}
        job = self.owner.submit(first | env, second, last, **settings)
        self.ids["unapproved_layer"] = job["layers"][2]["id"]
        self.ids |= {"job": job["id"], "layer": job["layers"][0]["id"]}
        changed = {"env": {"KEY": f"{SECRET}-2"}, "reason": MARKUP}
        self.owner.call("patch", f"layers/{self.ids['layer']}/", changed, expect=200)
        self.ids["frame"] = Frame.objects.filter(layer=self.ids["layer"]).earliest("number").pk
        self.ids["dependency"] = Dependency.objects.get(job=job["id"]).pk

    def _add_session(self):
        self.ids["session"] = self._made(self.owner, "sessions/", name=MARKUP, url=MARKUP)
        requests = [{"id": 1}, {"id": 2, "command": "true", "env": {"KEY": SECRET}}]
        self._made(self.owner, "sessions/{session}/requests/", requests=requests)
        room = {"name": MARKUP, "cores": 2, "memory": "2G", "slice_memory": "512M"}
        self.ids["reservation"] = self._made(self.owner, "reservations/", **room)

    def _run(self):
        cycle(sweep=True)
        cycle(sweep=True)
        [failed] = [grant for grant in live_grants() if self._is_first_frame(grant)]
        LogChunk.objects.create(grant_uuid=failed.uuid, offset=0, data=MARKUP.encode())
        Thumbnail.objects.create(grant_uuid=failed.uuid, output=0, data=b"picture")
        self.ids["uuid"] = failed.uuid
        finish([failed], "failed", error_line=MARKUP, diagnostic=MARKUP)
        self._made(self.owner, "reservations/{reservation}/slices/", holder="held")
        lent = self._made(self.owner, "layers/{layer}/render-partitions/", host=MARKUP)
        add_host("elsewhere", **ABLE)
        running = Frame.objects.get(layer=self.ids["layer"], number=2)
        upload_outputs(running.grant, {"a.2": OUTPUT})
        self.ids |= {
            "running_frame": running.pk,
            "attempt": running.grant.uuid,
            "holder": "held",
            "partition": lent,
            "grant": Grant.objects.get(session=self.ids["session"], unit=1).pk,
            "slot": self._ended_slot(failed).pk,
            "command": self._made(self.owner, "jobs/{job}/kill-frames/", reason=MARKUP),
        }

    def _ended_slot(self, grant):
        now = timezone.now()
        kept = ("id", "uuid", "session_id", "demand_id", "host_id", *SIZES)
        ended = {"state": "closed", "granted": 0, "opened_at": now, "ended_at": now}
        return Slot.objects.create(**{key: getattr(grant, key) for key in kept}, **ended, warm=True)

    def _is_first_frame(self, grant):
        return (grant.demand_id, grant.unit) == (self.ids["layer"], self.ids["frame"])

    def _cookie(self, user):
        browser = Client()
        browser.force_login(user, "django.contrib.auth.backends.ModelBackend")
        return browser.cookies["sessionid"].value
