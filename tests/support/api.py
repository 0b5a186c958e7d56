"""Calls the REST API in the test's own process."""

from uuid import uuid4

from django.utils import timezone
from rest_framework.test import APIClient

from layers.models import Frame
from sessions.access.actors import FARM
from sessions.access.tokens import issue_token
from sessions.access.users import add_user
from sessions.models import Grant, Pool, UncountedGrant


class Caller(APIClient):
    """A client that holds one token, and takes paths relative to /api/v1/."""

    def __init__(self, token, user=None):
        super().__init__()
        self.user, self.token = user, token
        self.credentials(HTTP_AUTHORIZATION=f"Bearer {token}")

    def generic(self, method, path, *args, **kwargs):
        path = path if path.startswith(("/", "http")) else f"/api/v1/{path}"
        return super().generic(method, path, *args, **kwargs)

    def call(self, method, path, data=None, *, expect, **options):
        response = getattr(self, method)(path, data, **options)
        assert response.status_code == expect, response.content
        return response.json() if response.content else None

    def read(self, path, **query):
        return self.call("get", path, query or None, expect=200)

    def read_all(self, path, **query):
        page = self.read(path, **query)
        rows = page["results"]
        while page["next"]:
            page = self.read(page["next"])
            rows += page["results"]
        return rows

    def refusal(self, method, path, data=None, *, expect=400, **options):
        return self.call(method, path, data, expect=expect, **options)["errors"][0]

    def submit(self, *layers, **settings):
        layers = [{"name": "render", "command": "true", **layer} for layer in layers or [{}]]
        return self.call(
            "post", "jobs/", {"name": "sh010", "layers": layers, **settings}, expect=201
        )


def caller(name, role):
    Pool.objects.get_or_create(name="default")
    user = add_user(name, role, actor=FARM)
    return Caller(issue_token(user), user)


def add_attempt(frame_id, host, *, ended=True, **fields):
    """Write an attempt's record as it is read: these tests are not about how it came to be."""
    frame, now = Frame.objects.get(pk=frame_id), timezone.now()
    grant = Grant.objects.create(
        uuid=uuid4(),
        session_id=frame.layer.job_id,
        demand_id=frame.layer_id,
        unit=frame.pk,
        host=host,
        millicores=1000,
        memory=2**28,
        state="ended" if ended else "existing",
        process="none",
        granted_at=now,
        ended_at=now if ended else None,
        **fields,
    )
    if ended:
        UncountedGrant.objects.create(grant=grant)
    Frame.objects.filter(pk=frame_id).update(grant=grant)
    return grant
