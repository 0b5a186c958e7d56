"""A job's contact sheet and flipbook: one output of one layer at a time."""

from functools import cached_property
from typing import Any

from django.core.paginator import Paginator
from django.shortcuts import get_object_or_404
from django.urls import path

from farmsite.dashboard.live.pages import Page, Region
from layers.insight.pictures import MOST_CHECKED, NEIGHBOURS, Picture, files_per_chunk, pictures_of
from layers.jobfile.ranges import format_range
from layers.models import Job, Layer
from sessions.models import Thumbnail
from sessions.protocol import THUMBNAIL_OUTPUTS, THUMBNAIL_SUFFIXES

PAGE_SIZE = 240  # Ten seconds of film.


def _is_picture(pattern: str) -> bool:
    return pattern.lower().endswith(THUMBNAIL_SUFFIXES)


class PicturesPage(Page):
    folder = "dashboard/pictures"
    regions = ("heading", "sheet")
    shared_by_wranglers = True

    @cached_property
    def job(self) -> Job:
        return get_object_or_404(Job.objects.select_related("session"), pk=self.arguments["job_id"])

    @cached_property
    def layers(self) -> list[Layer]:
        return list(self.job.layers.exclude(outputs=[]).defer("command", "env"))

    @cached_property
    def layer(self) -> Layer | None:
        """The one asked for, or else the first that writes pictures."""
        return min(
            self.layers,
            key=lambda each: (
                each.pk != self.number("layer"),
                not any(map(_is_picture, each.outputs)),
            ),
            default=None,
        )

    @cached_property
    def pattern(self) -> str:
        patterns = self.layer.outputs if self.layer else []
        usual = min(patterns, key=lambda each: not _is_picture(each), default="")
        return self.choice("output", patterns) or usual

    def context(self) -> dict[str, Any]:
        return {
            "job": self.job,
            "layers": self.layers,
            "layer": self.layer,
            "pattern": self.pattern,
        }

    def heading(self) -> Region:
        return Region(self.context(), on={"sessions": {self.job.pk}})

    def sheet(self) -> Region:
        context = self.context() | (self._sheet(self.layer) if self.layer else {})
        return Region(context, on={"sessions": {self.job.pk}})

    def _sheet(self, layer: Layer) -> dict[str, Any]:
        per_chunk = files_per_chunk(layer, self.pattern)
        page = Paginator(range(layer.total), max(1, PAGE_SIZE // per_chunk)).get_page(
            self.number("page")
        )
        start, end = page.start_index() - 1, page.end_index()
        # A layer of ordinary length is checked whole; a longer one, around this page.
        is_whole = layer.total * per_chunk <= MOST_CHECKED
        margin = layer.total if is_whole else -(-2 * NEIGHBOURS // per_chunk)
        in_order = layer.frames.order_by("number").values_list("pk", flat=True)
        first = max(0, start - margin)
        ids = list(in_order[first : end + margin])
        checked = pictures_of(layer, [self.pattern], layer.frames.filter(pk__in=ids))
        on_page = set(ids[start - first : end - first])
        shown = [each for each in checked if each.frame_id in on_page][:THUMBNAIL_OUTPUTS]
        flawed = [each.number for each in (checked if is_whole else shown) if each.flaw]
        return {
            "page": page,
            "tiles": _with_thumbnails(shown),
            "flawed": len(flawed),
            "flawed_range": format_range(flawed) if flawed else "",
            "is_whole": is_whole,
        }


def _with_thumbnails(pictures: list[Picture]) -> list[tuple[Picture, bool]]:
    uuids = {picture.grant_uuid for picture in pictures if picture.grant_uuid}
    made = set(Thumbnail.objects.filter(grant_uuid__in=uuids).values_list("grant_uuid", "output"))
    return [(picture, (picture.grant_uuid, picture.output) in made) for picture in pictures]


urlpatterns = [path("jobs/<int:job_id>/pictures/", PicturesPage.as_view(), name="pictures")]
