"""Turns agents' hellos into hosts."""

import hashlib
import hmac
import uuid
from collections.abc import Sequence
from typing import Any

from sessions.access.models import Token
from sessions.access.tokens import find_token
from sessions.agents import sql
from sessions.bus import notify
from sessions.models import Host
from sessions.protocol import Hello
from sessions.queries import int_array


def find_agent_tokens(secrets: Sequence[str]) -> list[Token | None]:
    tokens = {secret: find_token(secret, Token.Kind.AGENT) for secret in set(secrets)}
    return [tokens[secret] for secret in secrets]


def enrol(arrivals: Sequence[tuple[Hello, uuid.UUID]]) -> list[int | None]:
    """Each one's host, or None if its name is taken. A host keeps its newest connection."""
    names = {hello["name"] for hello, _ in arrivals}
    hosts = Host.objects.in_bulk(names, field_name="name")
    if new := [hello for hello, _ in arrivals if hello["name"] not in hosts]:
        Host.objects.bulk_create(
            [Host(name=h["name"], tags=h["tags"], state=Host.State.UP, **_facts(h)) for h in new],
            ignore_conflicts=True,
        )
        hosts = Host.objects.in_bulk(names, field_name="name")
    ids = [_admit(hosts[hello["name"]], hello) for hello, _ in arrivals]
    connections = {key: arrival[1] for key, arrival in zip(ids, arrivals, strict=True) if key}
    sql.connect(hosts=int_array(connections), connections=list(connections.values()))
    notify(cycle=True, hosts=connections, review=connections)
    return ids


def _admit(host: Host, hello: Hello) -> int | None:
    facts = _facts(hello)
    if host.secret_digest and not hmac.compare_digest(host.secret_digest, facts["secret_digest"]):
        return None
    if changes := {key: value for key, value in facts.items() if getattr(host, key) != value}:
        if "agent_tags" in changes:
            added_by_people = [tag for tag in host.tags if tag not in host.agent_tags]
            changes["tags"] = list(dict.fromkeys([*hello["tags"], *added_by_people]))
        # Of two agents that claim a released name, one finds the secret changed.
        if not Host.objects.filter(pk=host.pk, secret_digest=host.secret_digest).update(**changes):
            return None
    return host.pk


def _facts(hello: Hello) -> dict[str, Any]:
    return {
        "secret_digest": hashlib.sha256(hello["secret"].encode()).hexdigest(),
        "millicores": hello["millicores"],
        "memory": hello["memory"],
        "gpus": hello["gpus"],
        "gpu_memory": hello["gpu_memory"],
        "platform": hello["platform"],
        "agent_version": hello["version"],
        "agent_tags": hello["tags"],
        **({"rack": hello["rack"]} if hello["rack"] else {}),
    }
