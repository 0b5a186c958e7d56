"""Turns an agent's hello into a host."""

import hashlib
import hmac
import uuid

from django.db import transaction
from django.db.models.functions import Now

from sessions.bus import notify
from sessions.models import Host, Presence
from sessions.protocol import Hello


class NameTakenError(Exception):
    pass


@transaction.atomic
def enrol(hello: Hello, connection: uuid.UUID) -> int:
    """Returns the host's id. This connection replaces any that it had."""
    digest = hashlib.sha256(hello["secret"].encode()).hexdigest()
    facts = {
        "secret_digest": digest,
        "millicores": hello["millicores"],
        "memory": hello["memory"],
        "gpus": hello["gpus"],
        "gpu_memory": hello["gpu_memory"],
        "platform": hello["platform"],
        "agent_version": hello["version"],
        "agent_tags": hello["tags"],
    }
    if hello["rack"]:
        facts["rack"] = hello["rack"]
    host, _ = Host.objects.get_or_create(
        name=hello["name"], defaults={**facts, "tags": hello["tags"], "state": Host.State.UP}
    )
    if host.secret_digest and not hmac.compare_digest(host.secret_digest, digest):
        raise NameTakenError(
            f"The name {host.name} belongs to an agent with another --home. Choose another "
            "--name, or have an admin release this one on the host's admin page."
        )
    if changes := {key: value for key, value in facts.items() if getattr(host, key) != value}:
        if "agent_tags" in changes:
            added_by_people = [tag for tag in host.tags if tag not in host.agent_tags]
            changes["tags"] = list(dict.fromkeys([*hello["tags"], *added_by_people]))
        Host.objects.filter(pk=host.pk).update(**changes)
    # Only a heartbeat counts as being heard: it tells what a returning host still runs.
    if not Presence.objects.filter(host=host).update(connection=connection):
        Presence.objects.create(host=host, connection=connection, seen_at=Now())
    notify(cycle=True, hosts=[host.pk], review=[host.pk])
    return host.pk
