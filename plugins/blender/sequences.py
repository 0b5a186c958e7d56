"""The files that a scene renders, learnt by asking Blender for some of their names."""

import os
from dataclasses import dataclass

import bpy

from .client import literal


@dataclass(frozen=True)
class Sequence:
    head: str
    digits: int
    tail: str

    def number(self, frame: int) -> str:
        return str(frame).zfill(self._width(frame))

    def path(self, frame: int) -> str:
        return f"{self.head}{self.number(frame)}{self.tail}"

    def pattern(self, frame: int) -> str:
        """A declared output for the frames that have this one's sign."""
        return f"{literal(self.head)}{{frame:0{self._width(frame)}}}{literal(self.tail)}"

    def _width(self, frame: int) -> int:
        return self.digits + (frame < 0)  # Blender's padding does not count the sign.


def sequences_of(render: bpy.types.RenderSettings) -> list[Sequence]:
    """One, or one for each view that has files of its own."""
    if not (render.use_multiview and render.image_settings.views_format == "INDIVIDUAL"):
        return [_sequence(render, "")]
    views = render.stereo_views if render.views_format == "STEREO_3D" else render.views
    names = [view.name for view in views if view.use]
    return [_sequence(render, name) for name in (names if len(names) > 1 else [""])]


def _sequence(render: bpy.types.RenderSettings, view: str) -> Sequence:
    one, two, negative = (
        os.path.normpath(render.frame_path(frame=frame, view=view)) for frame in (1, 2, -1)
    )
    first_digit = len(os.path.commonprefix([one, negative]))  # noqa: RUF071
    last_digit = len(os.path.commonprefix([one, two]))  # noqa: RUF071
    return Sequence(one[:first_digit], last_digit - first_digit + 1, one[last_digit + 1 :])
