"""Finds the smallest change that saves a late job, by playing the farm with each candidate."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import Any

from farmsite.wrangling.deadlines.levers import Lever, levers_for
from farmsite.wrangling.deadlines.remedies import Remedy, cost_of
from farmsite.wrangling.forecast.effects import is_shift
from layers.forecast.changes import changed
from layers.forecast.farm import Farm
from layers.forecast.play import play
from layers.forecast.results import Forecast

# Of the time left. A change that only just saves a job no longer does when someone applies it.
MARGIN = 0.05

Choice = Sequence[tuple[Lever, Any]]  # Each lever that is moved, and to what value.


class Search:
    """Over one reading. Jobs that share a pool or a limit share its plays too."""

    def __init__(self, farm: Farm, forecast: Forecast) -> None:
        self.farm = farm
        self._played: dict[tuple[Any, ...], Mapping[int, float]] = {(): _finishes(forecast)}

    def remedies(self, job_id: int) -> list[Remedy]:
        """The best. If that is more hosts, then also the best that can be applied, if any."""
        found = []
        for choice in self._choices(job_id):
            found.append(remedy := self._remedy(job_id, choice))
            if not remedy.makes_late:
                break
        found.sort(key=lambda remedy: remedy.makes_late)  # Ties keep the levers' order.
        if found and not found[0].can_apply:
            return [found[0], *[remedy for remedy in found if remedy.can_apply][:1]]
        return found[:1]

    def _choices(self, job_id: int) -> Iterator[Choice]:
        """Each setting alone, then settings together, and last with more hosts."""
        levers = levers_for(self.farm, job_id)
        settings = [lever for lever in levers if lever.can_apply]
        hosts = [lever for lever in levers if not lever.can_apply]
        for kind, together in (settings, settings), (hosts, levers):
            is_found = False
            for lever in kind:
                if choice := self._least(job_id, [lever]):
                    is_found = True
                    yield choice
            if kind and not is_found and (choice := self._least(job_id, together)):
                yield choice

    def _least(self, job_id: int, levers: Sequence[Lever]) -> Choice:
        """With all raised fully, lower each as far as it goes, the most drastic first."""
        deadline, now = self.farm.snapshot.sessions[job_id].deadline, self.farm.snapshot.now
        assert deadline is not None
        values = [lever.values[-1] for lever in levers]

        def choice() -> Choice:
            return [pair for pair in zip(levers, values, strict=True) if pair[1] is not None]

        def finish() -> float:
            return self._play(choice()).get(job_id, inf)

        if finish() > deadline:
            return ()
        safe = deadline - MARGIN * (deadline - now)
        target = safe if finish() <= safe else deadline
        for place in reversed(range(len(levers))):

            def is_enough(value: Any, place: int = place) -> bool:
                values[place] = value
                return finish() <= target

            if not is_enough(None):
                steps = levers[place].values
                values[place] = steps[bisect_left(steps, True, hi=len(steps) - 1, key=is_enough)]
        return choice()

    def _play(self, choice: Choice) -> Mapping[int, float]:
        key = tuple((lever.name, value) for lever, value in choice)
        if key not in self._played:
            farm = changed(self.farm, [lever.step(value).change for lever, value in choice])
            self._played[key] = _finishes(play(farm, ranges=False))
        return self._played[key]

    def _remedy(self, job_id: int, choice: Choice) -> Remedy:
        sessions, before, after = self.farm.snapshot.sessions, self._play(()), self._play(choice)
        delays = {key: after.get(key, inf) - at for key, at in before.items() if key != job_id}
        makes_late, delayed = [], []
        for key in sorted(delays, key=lambda key: -delays[key]):
            if before[key] <= (sessions[key].deadline or inf) < after.get(key, inf):
                makes_late.append(sessions[key].name)
            elif is_shift(delays[key], before[key] - self.farm.snapshot.now):
                delayed.append(sessions[key].name)
        steps = [lever.step(value) for lever, value in choice]
        return Remedy(
            [step.asked for step in steps],
            " and ".join(step.words for step in steps),
            all(lever.can_apply for lever, _ in choice),
            len(makes_late),
            cost_of(makes_late, delayed),
            [list(lever.name) for lever, _ in choice if lever.can_apply],
        )


def _finishes(forecast: Forecast) -> dict[int, float]:
    return {key: job.finish.timestamp() for key, job in forecast.jobs.items() if job.finish}
