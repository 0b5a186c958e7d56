"""Gathers every finder's concerns into the attention list, worst first."""

from collections.abc import Callable, Iterable

from farmsite.wrangling.attention import budgets, burst, failures, hosts, incidents, stuck, waits
from farmsite.wrangling.attention.concerns import RECENT, Concern, FarmReadings
from layers.models import Acknowledgement

# Within a severity, causes come before their symptoms.
FINDERS: dict[str, Callable[[FarmReadings], Iterable[Concern]]] = {
    "service": incidents.stopped_services,
    "hook": incidents.hook_failures,
    "lost": hosts.lost_hosts,
    "burst": burst.burst_setbacks,
    "failing": hosts.failing_hosts,
    "dying": failures.self_paused_jobs,
    "failures": failures.failure_groups,
    "memory": failures.memory_kills,
    "late": waits.late_jobs,
    "never": waits.hopeless_layers,
    "orphaned": waits.orphaned_jobs,
    "stuck": stuck.stuck_frames,
    "trouble": hosts.troubled_hosts,
    "approval": waits.unapproved_layers,
    "budget": budgets.low_budgets,
    "limit": waits.full_limits,
    "events": incidents.odd_events,
    "quarantined": hosts.quarantined_hosts,
}


def ranked_concerns(readings: FarmReadings) -> list[Concern]:
    """All concerns, worst first. Ties go by age, so entries stay put as their counts change."""
    concerns = [concern for find in FINDERS.values() for concern in find(readings)]
    recent = Acknowledgement.objects.filter(at__gt=readings.now - RECENT)
    acknowledgements = {one.key: one for one in recent}
    for concern in concerns:
        seen = acknowledgements.get(concern.key)
        if seen is None or (concern.since is not None and concern.since > seen.at):
            continue  # One that began later is a new episode.
        if concern.level > seen.level * concern.slack:
            concern.got_worse = True
        else:
            concern.acknowledgement = seen
    kinds = list(FINDERS)
    return sorted(
        concerns,
        key=lambda one: (one.severity, kinds.index(one.kind), one.since or readings.now, one.key),
    )


def find_concern(key: str) -> Concern | None:
    """The concern with this key as it stands now, read without the list's limits."""
    find = FINDERS.get(key.partition("-")[0])
    concerns = find(FarmReadings(whole=True)) if find else ()
    return next((concern for concern in concerns if concern.key == key), None)
