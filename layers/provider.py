"""Presents layers to the ledger as demands, and their frames as units."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q

from layers.actions.presets import presets_with_limit, rename_limit_in_presets
from layers.actions.urgency import expire_boosts
from layers.commands.drivers import drivers_ended
from layers.jobfile import DRIVER
from layers.launch.frames import frame_launches
from layers.launch.revisions import started_with
from layers.lifecycle.dead_frames import pause_dying_jobs
from layers.lifecycle.frame_changes import FrameChanges, apply_rechecks
from layers.lifecycle.gates import check_gates
from layers.lifecycle.host_options import find_host_options
from layers.lifecycle.suspicions import act_on_suspicions, failures_of, forgive_host, note_attempts
from layers.lifecycle.verdicts import FrameAtEnd, HostOptions, LayerUpdate, judge
from layers.models import Frame, FrameState, Job, Layer
from layers.models.frames import DROPPED
from layers.queries import check_files_sql, check_sql, frames_sql
from layers.store.check import check_stored_files
from sessions.common.queries import int_array, json_rows
from sessions.models import Cause, Grant
from sessions.planner.views import Failures
from sessions.protocol import Launch
from sessions.providers import Ended, Granted, Provider, QueueHead, Started
from sessions.usage.tallies import count_attempts


class _FirstWaiting(NamedTuple):
    layer_id: int
    position: int
    chunk: int


class LayerProvider(Provider):
    kind = Layer.DEMAND_KIND

    def catch_up(self) -> None:
        apply_rechecks()

    def sweep(self, now: datetime) -> None:
        act_on_suspicions()
        expire_boosts(now)

    def queue_heads(self, demand_ids: Sequence[int]) -> dict[int, QueueHead]:
        heads = frames_sql.queue_heads.rows(_FirstWaiting, layers=int_array(demand_ids))
        return {head.layer_id: QueueHead(head.position, head.chunk) for head in heads}

    def failures(self, demand_ids: Sequence[int]) -> dict[int, Failures]:
        return failures_of(demand_ids)

    def next_units(self, counts: Mapping[int, int]) -> dict[int, list[int]]:
        return frames_sql.next_frames.mapping(
            int, list, layers=int_array(counts), counts=int_array(counts.values())
        )

    def granted(self, grants: Sequence[Granted]) -> None:
        frames_sql.start(
            frames=int_array(grant.unit for grant in grants),
            grants=int_array(grant.id for grant in grants),
        )

    def ended(self, grants: Sequence[Ended]) -> None:
        frames = int_array(grant.unit for grant in grants)
        rows = frames_sql.at_end.rows(FrameAtEnd, frames=frames, driver=DRIVER)
        before = {frame.id: frame for frame in rows}
        options = find_host_options(grants, before)
        updates = {grant.demand_id: LayerUpdate(grant.demand_id) for grant in grants}
        changes = FrameChanges()
        after, with_dropped, with_dead = [], set(), set()
        for grant in grants:
            was = before[grant.unit]
            now = judge(grant, was, updates[grant.demand_id], options.get(was.id, HostOptions()))
            after.append(now)
            if was.state == DROPPED:
                with_dropped.add(grant.demand_id)
                continue
            if now.state == FrameState.DEAD:
                with_dead.add(grant.demand_id)
            changes.moved(
                was.id,
                grant.demand_id,
                was.state,
                now.state,
                size=was.size,
                awaited=was.job_is_awaited,
            )
        frames_sql.finish(
            frames=frames,
            states="{" + ",".join(frame.state for frame in after) + "}",
            retries=int_array(frame.retries_used for frame in after),
            memory_retries=int_array(frame.memory_retries_used for frame in after),
            updates=json_rows([update for update in updates.values() if update]),
        )
        if with_dropped:
            released = frames_sql.release_after_stop.column(int, layers=int_array(with_dropped))
            changes.frames_to_judge += released
            changes.touch(with_dropped)
        # Before the jobs are settled, so that none ends while it is owed retries.
        suspected = {grant.demand_id for grant in grants if before[grant.unit].layer_suspects_hosts}
        movable = {pk for pk, each in options.items() if each.has_untried_host}
        note_attempts(grants, suspected, movable, changes)
        changes.settle()
        if with_dead:
            pause_dying_jobs(with_dead)
        count_attempts(grant.cause for grant in grants if grant.cause != Cause.RECALLED)
        if drivers := [grant for grant in grants if before[grant.unit].is_driver]:
            drivers_ended(drivers)

    def recalled(self, grants: Sequence[Ended]) -> None:
        frames_sql.forget_attempts(frames=int_array(grant.unit for grant in grants))

    def exhausted(self, demand_ids: Sequence[int]) -> list[int]:
        layers = Layer.objects.filter(pk__in=demand_ids, waiting=0, depend=0)
        return list(layers.values_list("pk", flat=True))

    def held_back(self, demand_ids: Sequence[int]) -> list[int]:
        layers = Layer.objects.filter(Q(paused=True) | Q(gated=True), pk__in=demand_ids)
        return list(layers.values_list("pk", flat=True))

    def launches(self, grants: Sequence[Granted]) -> list[Launch]:
        return frame_launches(grants)

    def unfinished(self, units: Collection[int]) -> set[int]:
        ended = (FrameState.SUCCEEDED, FrameState.EATEN, FrameState.DEAD)
        frames = Frame.objects.filter(pk__in=units).exclude(state__in=ended)
        return set(frames.values_list("pk", flat=True))

    def started_with(self, grants: Sequence[Grant]) -> dict[int, Started]:
        return started_with(grants)

    def forgive_host(self, host_id: int) -> None:
        forgive_host(host_id)

    def limit_renamed(self, old: str, new: str) -> None:
        rename_limit_in_presets(old, new)

    def settings_naming_limit(self, name: str) -> list[str]:
        return [f"the preset {preset}" for preset in presets_with_limit(name)]

    def unfenced(self, session_ids: Collection[int]) -> set[int]:
        return set(Job.objects.filter(pk__in=session_ids, fence=False).values_list("pk", flat=True))

    def may_adopt(self, unit: int, grant_id: int) -> bool:
        untouched = Frame.objects.filter(pk=unit, grant_id=grant_id, stale=False)
        return untouched.filter(state=FrameState.WAITING, layer__gated=False).exists()

    def flag_overlap(self, unit: int, grant_id: int) -> bool:
        booked_again = Frame.objects.filter(pk=unit, overlapped=False).exclude(grant_id=grant_id)
        return bool(booked_again.update(overlapped=True))

    def describe(self, demand_id: int, unit: int) -> str:
        frame = Frame.with_dropped.select_related("layer__job__session").get(pk=unit)
        return f"frame {frame.frames} of layer {frame.layer} in job {frame.layer.job}"

    def check(self) -> Iterable[str]:
        return [*check_sql.run_all(), *check_gates(), *check_files_sql.run_all()]

    def check_storage(self) -> Iterable[str]:
        return check_stored_files()
