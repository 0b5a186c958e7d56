"""The process that reads pictures, apart from the agent so that none can bloat or crash it.

Each question holds the arguments of `examine`. Its own arguments are the account to become.
"""

import base64
import io
import sys
from typing import Any

import numpy as np
import OpenImageIO as oiio
from PIL import Image

from farmsite.agent.pictures.pixels import BrokenPicture, Picture
from farmsite.agent.runner.limits import become, limit_cpu, limit_memory
from farmsite.agent.runner.questions import answer_each
from sessions.protocol import THUMBNAIL_BYTES, THUMBNAIL_PIXELS

MOST_MEMORY = 2 * 1024**3
CPU_SECONDS = 30  # For one picture.


def examine(path: str, ocio: dict[str, str], thumbnail: bool) -> dict[str, Any]:
    """Those that it can give of `content`, `brightness`, a JPEG as `data`, and a `problem`."""
    try:
        picture = Picture(path)
    except BrokenPicture as error:
        return {"content": "unreadable", "problem": str(error)[:300]}
    pixels = picture.as_srgb(picture.sample).clip(0, 1)
    answer: dict[str, Any] = {"content": picture.content(), "brightness": float(pixels.mean())}
    if not thumbnail:
        return answer
    if picture.is_linear and ocio.get("OCIO"):
        try:
            pixels = np.nan_to_num(picture.through_ocio(ocio)).clip(0, 1)
        except ValueError as error:
            # None is better than one in the wrong colours.
            return answer | {"problem": f"its OCIO config fails: {error}"[:300]}
    small = Image.fromarray((pixels * 255 + 0.5).astype(np.uint8))
    small.thumbnail((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
    return answer | {"data": base64.b64encode(_encode(small)).decode()}


def _encode(picture: Image.Image) -> bytes:
    for quality in (80, 50, 20, 5):  # Noise needs the lower ones.
        jpeg = io.BytesIO()
        picture.save(jpeg, "JPEG", quality=quality)
        if jpeg.tell() <= THUMBNAIL_BYTES:
            break
    return jpeg.getvalue()


def _confine() -> None:
    oiio.attribute("threads", 1)
    oiio.attribute("exr_threads", -1)
    oiio.attribute("try_all_readers", 0)  # A file's name picks the one parser that sees it.
    oiio.attribute("imageinput:strict", 1)
    Image.preinit()  # The account may be unable to read the agent's packages.
    limit_memory(MOST_MEMORY)
    become(sys.argv[1:])


def _answer(**question: Any) -> dict[str, Any]:
    limit_cpu(CPU_SECONDS)
    try:
        return examine(**question)
    except Exception as error:
        return {"problem": str(error)[:300]}


if __name__ == "__main__":
    _confine()
    answer_each(_answer)
