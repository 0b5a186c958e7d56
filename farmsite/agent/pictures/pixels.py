"""Reads one picture: what its pixels hold, and how they look on a display."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import OpenImageIO as oiio

from sessions.protocol import THUMBNAIL_PIXELS

MOST_PIXELS = 80_000_000
MAIN_PASSES = ("", "combined", "beauty", "rgba", "rgb")
SHORT_NAMES = {"red": "r", "green": "g", "blue": "b", "alpha": "a"}
DITHER = 2.5 / 255  # Values this close together, as displayed, count as the same.


class BrokenPicture(ValueError):
    """The file is there, and is not a whole picture."""


class Picture:
    """The main pass of a file."""

    def __init__(self, path: str) -> None:
        os.close(os.open(path, os.O_RDONLY))  # One that we may not open is not thereby corrupt.
        self.path = path
        source = oiio.ImageBuf(path)
        spec = source.spec()
        if source.has_error:
            raise BrokenPicture(source.geterror())
        if spec.deep or spec.image_pixels() > MOST_PIXELS:
            raise ValueError("it is deep" if spec.deep else f"it has over {MOST_PIXELS:,} pixels")
        self.is_linear = source.nativespec().format.basetype in (oiio.HALF, oiio.FLOAT)
        channels = main_channels(spec.channelnames)
        first, last = min(channels), max(channels)
        if not source.read(
            0, 0, first, last + 1, True, oiio.HALF if self.is_linear else oiio.UINT8
        ):
            raise BrokenPicture(source.geterror())
        self._source, self._channels = source, [channel - first for channel in channels]
        self.sample = self._sample()

    def _sample(self) -> Any:
        """Sampling at twice a thumbnail's size costs little, however large the source is."""
        spec = self._source.spec()
        sides = (spec.full_width, spec.full_height)
        scale = min(1, 2 * THUMBNAIL_PIXELS / max(sides))
        width, height = (max(1, round(side * scale)) for side in sides)
        region = oiio.ROI(0, width, 0, height, 0, 1, 0, spec.nchannels)
        sampled = oiio.ImageBuf(oiio.ImageSpec(region, oiio.FLOAT))
        if not oiio.ImageBufAlgo.resample(sampled, self._source, False):
            raise ValueError(sampled.geterror())
        pixels = np.asarray(sampled.get_pixels(oiio.FLOAT))[:, :, self._channels[:3]]
        return np.nan_to_num(pixels, posinf=1e4, neginf=0)

    def content(self) -> str:
        """One of `PICTURE_CONTENTS`. Every pixel counts, so a few sparks are not black."""
        stats = oiio.ImageBufAlgo.computePixelStats(self._source)
        low, high, nans, infinities = (
            np.array(values)[self._channels]
            for values in (stats.min, stats.max, stats.nancount, stats.infcount)
        )
        if nans.any():
            return "nan"
        low, high = self.as_srgb(low), self.as_srgb(high)
        if self._source.roi != self._source.roi_full:  # Around the data it is black.
            low = np.minimum(low, 0)
        if infinities.any() or (high - low).max() > DITHER:
            return "varied"
        return "black" if np.abs(high[:3]).max() <= DITHER else "flat"

    def as_srgb(self, values: Any) -> Any:
        if not self.is_linear:
            return values
        curve = 1.055 * np.abs(values) ** (1 / 2.4) - 0.055
        return np.where(values < 0.0031308, 12.92 * values, curve)

    def through_ocio(self, variables: Mapping[str, str]) -> Any:
        """In the default display and view of the config that the variable OCIO names."""
        for name in [name for name in os.environ if name.startswith("OCIO")]:
            del os.environ[name]
        os.environ.update(variables)  # OCIO_ACTIVE_DISPLAYS and OCIO_ACTIVE_VIEWS choose those.
        config = oiio.ColorConfig(variables["OCIO"])
        if error := config.geterror():
            raise ValueError(error)
        # A renderer writes the working space, unless one of the config's rules names the file.
        space = config.getColorSpaceFromFilepath(self.path)
        if config.filepathOnlyMatchesDefaultRule(self.path):
            space = config.getColorSpaceNameByRole("scene_linear") or space
        display = config.getDefaultDisplayName()
        shown = oiio.ImageBufAlgo.ociodisplay(
            oiio.ImageBuf(np.ascontiguousarray(self.sample)),
            display,
            config.getDefaultViewName(display),
            fromspace=space,
            colorconfig=variables["OCIO"],
        )
        if shown.has_error:
            raise ValueError(shown.geterror())
        return np.asarray(shown.get_pixels(oiio.FLOAT))


def main_channels(names: Sequence[str]) -> list[int]:
    """The red, green, blue and any alpha of the main pass; or else one channel, as grey."""
    passes: dict[str, dict[str, int]] = {}
    for index, name in enumerate(names):
        prefix, _, channel = name.lower().rpartition(".")
        passes.setdefault(prefix, {}).setdefault(SHORT_NAMES.get(channel, channel), index)
    in_colour = [prefix for prefix, channels in passes.items() if set("rgb") <= channels.keys()]
    if not in_colour:
        plain = passes.get("", {})
        return [plain.get("y", 0)] * 3 + ([plain["a"]] if "a" in plain else [])
    main = passes[min(in_colour, key=lambda prefix: prefix.rpartition(".")[2] not in MAIN_PASSES)]
    return [main[channel] for channel in "rgba" if channel in main]
