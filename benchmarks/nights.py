"""How near the forecast comes to the truth on replayed nights: `python -m benchmarks.nights`."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.night_work import CALM, HOUR, ROUGH, Night, make_night
from benchmarks.studio import use_database

ROOT = Path(__file__).parents[1]
ASKED_AT = (3, 5, 7, 9, 11, 13)  # Hours from 17:00.
TARGET = 0.1


class Answer(NamedTuple):
    finish: datetime | None
    earliest: datetime | None
    latest: datetime | None


class Case(NamedTuple):
    """One active job at one moment."""

    job_id: int
    at: datetime
    truth: datetime
    borrowed: bool
    answers: Mapping[str, Answer]

    @property
    def hours_left(self) -> float:
        return (self.truth - self.at).total_seconds() / HOUR


Estimator = Callable[[Sequence[Any]], Mapping[int, Any]]


@contextmanager
def database(home: Path) -> Iterator[None]:
    """A new one, whose clock the replay sets."""
    use_database(home)
    from django.core.management import call_command
    from django.db import connection

    from benchmarks.night_replay import CLOCK
    from farmsite.runtime.postgres import Cluster

    with Cluster(home).running():
        name = connection.settings_dict["NAME"]
        connection.cursor().execute(CLOCK.format(database=name))
        connection.cursor().execute(f"ALTER DATABASE {name} SET synchronous_commit = off")
        connection.close()
        call_command("migrate", verbosity=0)
        yield


def former_estimator(revision: str, folder: Path) -> Estimator:
    """`estimate_jobs` as that commit had it, reading today's tables."""
    import layers
    from layers import queries
    from sessions.common.queries import Queries

    paths = ["layers/estimates", "layers/sql/estimates.sql"]
    archive = subprocess.check_output(["git", "archive", revision, *paths], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    layers.__path__.insert(0, str(folder / "layers"))
    vars(queries)["estimates_sql"] = Queries(folder / paths[1])
    return import_module("layers.estimates").estimate_jobs  # type: ignore[no-any-return]


def replay_night(night: Night, former: Estimator | None) -> list[Case]:
    from benchmarks.night_replay import Replay
    from layers.forecast.play import play
    from layers.forecast.reading import read_farm
    from layers.models import Job

    replay, asked = Replay(night), []
    for hour in replay.hours():
        if hour in ASKED_AT:
            jobs = list(Job.objects.filter(state="active"))
            forecast, estimates = play(read_farm()), former(jobs) if former else {}
            for job in jobs:
                own = forecast.of(job.pk)
                answers = {"forecast": Answer(own.finish, own.earliest, own.latest)}
                if old := estimates.get(job.pk):  # It gave only a range, so take the middle.
                    middle = old.latest and old.earliest + (old.latest - old.earliest) / 2
                    answers["former"] = Answer(middle, old.earliest, old.latest)
                asked.append((job.pk, replay.moment, own.borrowed, answers))
    truths = replay.finishes()
    return [Case(job_id, at, truths[job_id], *rest) for job_id, at, *rest in asked]


def second_luck(night: Night, cases: Sequence[Case], fork_at: int) -> list[Case]:
    """The cases of one hour, also answered by the same night with other luck from then on."""
    from benchmarks.night_replay import Replay

    replay, moment = Replay(night), None
    for hour in replay.hours():
        if hour == fork_at:
            replay.luck, moment = 1, replay.moment
    ends = {key: Answer(end, None, None) for key, end in replay.finishes().items()}
    return [
        case._replace(answers={**case.answers, "luck": ends[case.job_id]})
        for case in cases
        if case.at == moment and case.answers["forecast"].finish
    ]


def errors_of(cases: Sequence[Case], who: str) -> list[float]:
    """As shares of the true time left. A late answer's is positive."""
    finishes = ((case, case.answers[who].finish) for case in cases)
    return [(end - case.truth) / (case.truth - case.at) for case, end in finishes if end]


def report(title: str, cases: Sequence[Case], who: str) -> None:
    errors = errors_of(cases, who)
    if len(errors) < 2:
        print(f"{title}: {len(errors)} of {len(cases)} answered")
        return
    sizes = [abs(error) for error in errors]
    line = (
        f"{title}: {len(errors) / len(cases):.0%} of {len(cases):,} answered; error "
        f"{statistics.median(sizes):.1%} median, "
        f"{statistics.quantiles(sizes, n=10, method='inclusive')[-1]:.0%} at the 90th percentile, "
        f"{statistics.median(errors):+.1%} bias"
    )
    ranges = [(case, *case.answers[who][1:]) for case in cases]
    if ranges := [(case, first, last) for case, first, last in ranges if first and last]:
        held = statistics.fmean(first <= case.truth <= last for case, first, last in ranges)
        widths = [(last - first) / (case.truth - case.at) for case, first, last in ranges]
        line += f"; the range held {held:.0%}, and was {statistics.median(widths):.0%} wide"
    print(line, flush=True)


def report_all(cases: Sequence[Case], against: str | None) -> None:
    report("Forecast", cases, "forecast")
    for title, belongs in [
        ("from its own frames", lambda case: not case.borrowed),
        ("from like layers", lambda case: case.borrowed),
        ("under 1 hour left", lambda case: case.hours_left < 1),
        ("1 to 4 hours left", lambda case: 1 <= case.hours_left < 4),
        ("4 hours or more left", lambda case: case.hours_left >= 4),
    ]:
        report(f"  {title}", list(filter(belongs, cases)), "forecast")
    if against:
        report(f"Estimate of {against}", cases, "former")
        both = [case for case in cases if all(each.finish for each in case.answers.values())]
        report("Where both answered, the forecast", both, "forecast")
        report("Where both answered, the estimate", both, "former")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(101, 111))
    parser.add_argument("--against", metavar="COMMIT", help="one that has layers/estimates/")
    parser.add_argument("--calm", action="store_true", help="no outlier, failure or late job")
    parser.add_argument("--luck", action="store_true", help="also how far luck moves the truth")
    options = parser.parse_args()
    print(f"Target: a median error under {TARGET:.0%} of the time that was truly left.")
    cases, forked = [], []
    with tempfile.TemporaryDirectory(prefix="farm-benchmark-") as name, database(Path(name)):
        former = former_estimator(options.against, Path(name)) if options.against else None
        for seed in options.seeds:
            night = make_night(seed, CALM if options.calm else ROUGH)
            own = replay_night(night, former)
            report(f"Night {seed}", own, "forecast")
            cases += own
            if options.luck:
                forked += second_luck(night, own, ASKED_AT[seed % 4])
    report_all(cases, options.against)
    if forked:
        report("At one moment a night, the forecast", forked, "forecast")
        report("At the same moments, a replay with other luck", forked, "luck")
    return int(statistics.median(map(abs, errors_of(cases, "forecast"))) >= TARGET)


if __name__ == "__main__":
    sys.exit(main())
