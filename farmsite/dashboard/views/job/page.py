from functools import cached_property
from operator import attrgetter
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Max, QuerySet, Sum
from django.http import QueryDict
from django.shortcuts import get_object_or_404

from farmsite.dashboard.live.pages import ANY, Interests, Page, Region
from farmsite.dashboard.views.job.approvals import approvals_of
from farmsite.dashboard.views.job.attempts import vitals
from farmsite.dashboard.views.job.files import files_of
from farmsite.dashboard.views.job.graph import graph_of
from farmsite.dashboard.views.job.history import MOST, history_of
from farmsite.dashboard.views.job.holds import holds_of
from farmsite.dashboard.views.job.plots import plots_of
from farmsite.dashboard.views.job.selection import OPERATIONS
from farmsite.dashboard.views.job.settings import shown_settings
from farmsite.dashboard.views.job.waits import waits_of
from farmsite.dashboard.warm_slots import live_slots
from farmsite.wrangling import overview
from layers.commands.stale import stale_by_layer
from layers.files.flaws import Flaw
from layers.files.pictures import flawed_frames
from layers.forecaster.shared import last_forecast
from layers.history.values import LearntMemory
from layers.jobfile.declaring import Setting
from layers.jobfile.notations import command_text
from layers.jobfile.ranges import parse_range
from layers.lifecycle.memory import memory_offers
from layers.models import Frame, FrameState, Job, Layer
from layers.models.selection import frames_in_range
from layers.store.listing import ROLES
from layers.why.warnings import deleted_limit_warnings
from sessions.access.actors import Actor
from sessions.agents.logs import log_size
from sessions.models import Cause, Grant, Slot
from sessions.protocol import SLOTS
from sessions.providers import started_with

PAGE_SIZE = 100
MOST_LEARNERS = 3  # Choosing a layer shows its own.
MOST_LAYERS = 100
MOST_STRIPS = 8


class JobPage(Page):
    folder = "dashboard/job"
    regions = (
        *("heading", "finish", "approvals", "why", "layers", "strip", "frames", "attempts"),
        *("files", "slots", "plots", "graph", "history"),
    )
    shared_by_wranglers = True

    def __init__(self, actor: Actor, query: QueryDict, **arguments: Any) -> None:
        query = query.copy()
        query.pop("edit", None)  # The browser acts on it once, so links must not carry it on.
        super().__init__(actor, query, **arguments)

    @cached_property
    def job(self) -> Job:
        jobs = Job.objects.select_related("session__user", "session__pool", "source")
        return get_object_or_404(jobs.defer("source__template"), pk=self.arguments["job_id"])

    @cached_property
    def all_layers(self) -> list[Layer]:
        return list(self.job.layers.select_related("demand").defer("env", "log_rules"))

    @cached_property
    def layer(self) -> Layer | None:
        return next((each for each in self.all_layers if each.pk == self.number("layer")), None)

    @cached_property
    def listed_layers(self) -> list[Layer]:
        return [self.layer] if self.layer else self.all_layers

    @cached_property
    def drawn_layers(self) -> list[Layer]:
        return self._first_layers(MOST_STRIPS)

    @cached_property
    def range(self) -> tuple[list[int], str]:
        """The frame numbers that were typed, or what is wrong with them."""
        try:
            return parse_range(self.text("range")) if self.text("range") else [], ""
        except ValueError as error:
            return [], str(error)

    @cached_property
    def in_range(self) -> QuerySet[Frame]:
        frames = Frame.objects.filter(layer__in=self.listed_layers)
        if self.range[0]:
            return frames.filter(frames_in_range(self.listed_layers, self.text("range")))
        return frames.none() if self.range[1] else frames

    @cached_property
    def frame(self) -> Frame | None:
        """The frame that `?frame=` names, if in range, or that a one-number range selects."""
        named = self.number("frame")
        frame = self.in_range.filter(pk=named).first() if named else None
        if frame is None and len(self.range[0]) == 1:
            frame = self.in_range.order_by("layer_id").first()
        if frame:
            frame.layer = next(each for each in self.all_layers if each.pk == frame.layer_id)
        return frame

    @cached_property
    def flaws(self) -> dict[int, Flaw]:
        return flawed_frames(sorted(self.drawn_layers, key=lambda each: each != self.layer))

    @property
    def this_job(self) -> Interests:
        return {"sessions": {self.job.pk}}

    @property
    def may_change(self) -> bool:
        return self.actor.may_change(self.job.session.user_id, self.job.pk)

    def context(self) -> dict[str, Any]:
        return {
            "job": self.job,
            "may_change": self.may_change,
            "operations": OPERATIONS,
        }

    def heading(self) -> Region:
        all_settings = self.text("settings") == "all"

        def is_notable(setting: Setting) -> bool:
            is_set = not setting.parser.required and setting.stored(self.job) != setting.default
            return all_settings or setting.headline or is_set

        context = {
            "settings": shown_settings(self.job, self.actor, is_notable),
            "all_settings": all_settings,
            "values": self._template_values(),
            "has_outputs": any(layer.outputs for layer in self.all_layers),
            "layer": self.layer,
            "warnings": deleted_limit_warnings(
                each for each in self.all_layers if each.demand.deleted_limits
            ),
            "holds": holds_of(self.job, self.all_layers),
            "stale": sum(stale_by_layer([self.job.pk]).values()),
            "dead": self._dead() if self.job.dead and self.may_change else None,
        }
        return Region(self.context() | context, on=self.this_job)

    def _template_values(self) -> list[tuple[str, Any]]:
        may_see = self.may_change and hasattr(self.job, "source")
        return sorted(self.job.source.values.items()) if may_see else []

    def finish(self) -> Region:
        if self.job.state != Job.State.ACTIVE:
            return Region({}, on=self.this_job)
        estimate = last_forecast(wait=False).of(self.job)
        context = {"estimate": estimate, "outlook": estimate.outlook(self.job.session.deadline)}
        return Region(context, on={**self.this_job, "forecast": ANY, "clock": ANY})

    def approvals(self) -> Region:
        approvals = list(approvals_of(self.all_layers))
        # A thumbnail arrives after its frame has ended.
        on = {**self.this_job, "clock": ANY} if approvals else self.this_job
        return Region(self.context() | {"approvals": approvals}, on=on)

    def why(self) -> Region:
        job = self.job
        if job.state in (Job.State.SUCCEEDED, Job.State.KILLED):
            return Region({"job": job}, on=self.this_job)
        context = {"job": job, "waits": waits_of(job, self.may_change)}
        waiting = job.waiting or job.depend
        on: dict[str, Any] = {"sessions": ANY, "hosts": ANY} if waiting else {**self.this_job}
        if job.inputs_id and job.running:
            on["heartbeats"] = ANY  # They carry its transfers' progress.
        return Region(context, on=on)

    def layers(self) -> Region:
        shown = self._first_layers(MOST_LAYERS)
        opened = self.layer or (shown[0] if len(shown) == 1 else None)
        in_row = attrgetter("headline")
        others = opened and shown_settings(opened, self.actor, lambda each: not each.headline)
        learners = [
            (layer, LearntMemory(**layer.learnt_memory))
            for layer in ([opened] if opened else shown)
            if layer.learnt_memory
        ][:MOST_LEARNERS]
        undeleted = Layer.objects.filter(pk__in=[learnt.layer for _, learnt in learners])
        context = {
            "columns": [each.label for each in Layer.changeable_settings() if each.headline],
            "rows": [(layer, shown_settings(layer, self.actor, in_row)) for layer in shown],
            "unshown": [
                each for each in self.all_layers[MOST_LAYERS - 1 :] if each not in shown[-1:]
            ],
            "chosen": self.layer,
            "opened": opened,
            "learners": learners,
            "like_layers": set(undeleted.values_list("pk", flat=True)),
            "settings": others,
        }
        return Region(self.context() | context, on=self.this_job)

    def strip(self) -> Region:
        layers = self.drawn_layers
        numberings = overview.numberings(layers)
        states = overview.numbers_by_state(layers)
        overlapped = overview.numbers_overlapped(layers)
        flawed = overview.ranges_by_layer(Frame.objects.filter(pk__in=self.flaws))
        selected = overview.numbers_selected(layers, self.text("range")) if self.range[0] else {}
        strips: list[dict[str, Any]] = []
        for layer in layers:
            numbers = numberings[layer.pk]
            strips.append(
                {
                    "layer": layer,
                    "numbers": numbers.range,
                    "ruler": not strips or strips[-1]["numbers"] != numbers.range,
                    "states": states[layer.pk],
                    "overlapped": overlapped.get(layer.pk, ""),
                    "flawed": flawed.get(layer.pk, ""),
                    "selected": selected.get(layer.pk, "") if self.layer in (None, layer) else "",
                }
            )
        context = {
            "strips": strips,
            "undrawn": len(self.all_layers) - len(layers),
            "flawed": sum(flaw.frames for flaw in self.flaws.values()),
            "overlapped": bool(overlapped),
        }
        # An output may be deleted at any time, and only looking finds that out.
        has_outputs = any(layer.outputs for layer in layers)
        return Region(context, on={**self.this_job, "clock": ANY} if has_outputs else self.this_job)

    def frames(self) -> Region:
        counts = self._counts()
        state = self.choice("state", FrameState.values)
        frames: Any = self.in_range
        if state:
            frames = frames.in_states([state])

        # Only the rows shown are joined to their grants.
        paginator = Paginator(frames.order_by("layer_id", "number").values("pk"), PAGE_SIZE)
        if not any(layer.has_chunks for layer in self.listed_layers):  # Then a row is one frame.
            paginator.count = counts[state] if state else sum(counts.values())
        page = paginator.get_page(self.number("page"))
        rows = (
            Frame.objects.filter(pk__in=[row["pk"] for row in page])
            .select_related("grant__host__presence")
            .defer("grant__host__presence__processes")
            .order_by("layer_id", "number")
        )
        by_id = {layer.pk: layer for layer in self.listed_layers}
        for frame in rows:
            frame.layer = by_id[frame.layer_id]
        context = {
            "page": page,
            "rows": [(frame, self.flaws.get(frame.pk)) for frame in rows],
            "counts": counts,
            "total": sum(counts.values()),
            "chosen": state,
            "layer": self.layer,
            "chosen_id": self.frame and self.frame.pk,
            "range_error": self.range[1],
        }
        return Region(context, on={**self.this_job, "progress": {self.job.pk}})

    def attempts(self) -> Region:
        frame = self.frame
        if frame is None:
            return Region({})
        grants = Grant.objects.filter(demand_id=frame.layer_id, unit__in=frame.units)
        attempts = list(grants.select_related("host", "demand").order_by("pk"))
        context = self.context() | {"frame": frame, "attempts": attempts}
        if not attempts:
            return Region(context, on=self.this_job)
        number = self.number("attempt") or 0
        if not 1 <= number <= len(attempts):
            number = len(attempts)
        shown = attempts[number - 1]
        context |= {"number": number, "shown": shown, "log_size": log_size(shown)}
        context["started"] = started = started_with([shown]).get(shown.pk)
        if started:
            context["command"] = command_text(started.command)
            context["variables"] = started.env.items()
        on = {**self.this_job, "logs": {shown.pk}}
        if shown.ended_at is None:
            context["vitals"] = vitals(shown)
            on["heartbeats"] = {shown.host_id}
        elif shown.cause == Cause.OUT_OF_MEMORY and frame.state == FrameState.DEAD:
            context["more_memory"] = memory_offers([frame.layer])[frame.layer_id]
        return Region(context, on=on)

    def files(self) -> Region:
        if self.job.inputs_id is None:
            return Region({})
        role, after = self.choice("files", list(ROLES)), self.text("after")
        context = files_of(self.job, self.actor, role, after)
        return Region(context, on=self.this_job)

    def slots(self) -> Region:
        warm = [each.pk for each in self.all_layers if SLOTS in each.demand.capabilities]
        slots = Slot.objects.filter(demand__in=warm)
        saved = slots.aggregate(saved=Sum("saved_seconds"))
        return Region(live_slots(slots) | saved, on=self.this_job)

    def plots(self) -> Region:
        worked = (each for each in self.drawn_layers if each.succeeded + each.dead)
        layer = self.layer or max(worked, key=lambda each: each.total, default=None)
        if layer is None:
            return Region({}, on=self.this_job)
        numbering = overview.numberings(self.drawn_layers)[layer.pk]
        context = {"layer": layer, "numbering": numbering, "plots": plots_of(layer, numbering)}
        return Region(context, on=self.this_job)

    def graph(self) -> Region:
        graph = graph_of(self.job)
        return Region(graph, on={"sessions": graph["jobs"]})

    def history(self) -> Region:
        notes = self.job.notes.select_related("user").order_by("-pk")[:MOST]
        context = {"job": self.job, "notes": notes, "lines": history_of(self.job)}
        return Region(context, on={**self.this_job, "events": ANY})

    def _dead(self) -> dict[str, Any]:
        frames = Frame.objects.filter(layer__in=self.all_layers, state=FrameState.DEAD)
        return frames.aggregate(frames=Sum("size"), until=Max("changed_at"))

    def _first_layers(self, most: int) -> list[Layer]:
        """The job's first layers, with the chosen layer always among them."""
        first = self.all_layers[:most]
        return first if self.layer is None or self.layer in first else [*first[:-1], self.layer]

    def _counts(self) -> dict[str, int]:
        layers = self.listed_layers
        if not self.text("range"):
            return {name: sum(each.counts[name] for each in layers) for name in FrameState.values}
        gated = {layer.pk for layer in layers if layer.gated}
        counts = dict.fromkeys(FrameState.values, 0)
        for layer_id, state, count in self.in_range.values_list("layer", "state").annotate(
            Sum("size")
        ):
            held = state == FrameState.WAITING and layer_id in gated
            counts[FrameState.DEPEND if held else state] += count
        return counts
