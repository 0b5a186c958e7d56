"""Who gains from a list of changes, and who loses."""

from collections import defaultdict

from farmsite.wrangling.forecast.comparison import Comparison, Outcome

# In the order that they are told.
EFFECTS = ("becomes_late", "becomes_at_risk", "saved", "stalls", "starts", "sooner", "later")
LEAST_SHIFT = 0.01  # Of the time that a job had left. Less is within a forecast's rounding.


def by_effect(comparison: Comparison) -> dict[str, list[Outcome]]:
    """The jobs that the changes move, each kind's largest shift first."""
    found = defaultdict(list)
    for job in sorted(comparison.jobs, key=lambda job: -abs(job.gain or 0)):
        found[_effect(job, comparison)].append(job)
    return {effect: found[effect] for effect in EFFECTS if effect in found}


def moved_jobs(comparison: Comparison, first: int) -> list[Outcome]:
    """One job, whether or not the changes move it, and then the others that they do."""
    others = (job for jobs in by_effect(comparison).values() for job in jobs if job.id != first)
    return [*(job for job in comparison.jobs if job.id == first), *others]


def is_shift(seconds: float, left: float) -> bool:
    return seconds >= max(LEAST_SHIFT * left, 1)


def _effect(job: Outcome, comparison: Comparison) -> str:
    if job.late and not job.late_before:
        return "becomes_late"
    if job.late_before and job.late is False:
        return "saved"
    outlooks = job.before.outlook(job.deadline_before), job.after.outlook(job.deadline)
    if outlooks == ("on_time", "at_risk"):
        return "becomes_at_risk"
    if job.before.finish is None:
        return "starts" if job.after.finish else ""
    if job.gain is None:
        return "stalls"
    if not is_shift(abs(job.gain), (job.before.finish - comparison.at).total_seconds()):
        return ""
    return "sooner" if job.gain > 0 else "later"
