"""What the hosts' probes found."""

from collections import defaultdict
from collections.abc import Iterator

from farmsite.doctor.findings import Diagnosis, Health
from sessions.common.wording import count_of
from sessions.models import Host

MOST_WARNINGS = 10


def found_programs() -> Iterator[Diagnosis]:
    working: dict[str, set[str]] = defaultdict(set)
    broken: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for host, programs in Host.objects.filter(state=Host.State.UP).values_list("name", "programs"):
        for one in programs:
            if one["problem"]:
                broken[one["name"], one["path"], one["problem"]].add(host)
            else:
                working[f"{one['name']} {one['version']}".strip()].add(host)
    found = ", ".join(f"{name} on {_which(hosts)}" for name, hosts in sorted(working.items()))
    yield Diagnosis(Health.OK, f"Found {found}." if found else "No host has found a renderer.")
    for (name, path, problem), hosts in sorted(broken.items())[:MOST_WARNINGS]:
        yield Diagnosis(
            Health.WARNING,
            f"On {_which(hosts)}, {name} ({path}) gives no tag. {problem}",
            "Mend the program or its probe. The agent tries again by itself.",
        )


def _which(hosts: set[str]) -> str:
    return min(hosts) if len(hosts) == 1 else count_of(len(hosts), "host")
