"""The sample shot's renderer, compositor and encoder: `python shot.py STEP FRAME`."""

import math
import os
import sys
from pathlib import Path

from PIL import Image, ImageChops, ImageDraw, ImageFilter

SIZE = (480, 270)
SEAHORSE_VALLEY = (-0.743643887, 0.131825904)


def render(frame: int) -> Path:
    half_width = 1.9 * 0.76 ** (frame - 1)
    half_height = half_width * SIZE[1] / SIZE[0]
    x, y = SEAHORSE_VALLEY
    view = (x - half_width, y - half_height, x + half_width, y + half_height)
    iterations = 100 + 35 * frame
    print(f"Rendering frame {frame} at {1.9 / half_width:.0f}x, {iterations} iterations")
    escape_times = Image.effect_mandelbrot((SIZE[0] * 2, SIZE[1] * 2), view, iterations)
    escape_times.putpalette([channel for time in range(256) for channel in _colour(time)])
    path = Path(f"render.{frame:04}.png")
    escape_times.convert("RGB").reduce(2).save(path)
    return path


def _colour(time: int) -> list[int]:
    if time == 0:  # Inside the set.
        return [0, 0, 0]
    angle = 11 * (time / 255) ** 0.9
    return [round(127.5 + 127.5 * math.cos(3 + angle + shift)) for shift in (0, 0.6, 1)]


def comp(frame: int) -> Path:
    if frame == 7 and os.environ.get("FARM_ATTEMPT") == "1":
        sys.exit("Error: the file server did not answer (the demo fails this frame once)")
    beauty = Image.open(f"render.{frame:04}.png")
    glow = beauty.point(lambda value: max(0, value - 150)).filter(ImageFilter.GaussianBlur(8))
    picture = ImageChops.screen(beauty, glow)
    slate = ImageDraw.Draw(picture)
    slate.rectangle((0, SIZE[1] - 26, *SIZE), fill="black")
    slate.text((10, SIZE[1] - 21), f"Farmsite demo    frame {frame:04}", font_size=14)
    path = Path(f"comp.{frame:04}.png")
    picture.save(path)
    return path


def animation(last: int) -> Path:
    first, *rest = (Image.open(f"comp.{frame:04}.png") for frame in range(1, last + 1))
    path = Path("shot.gif")
    first.save(path, save_all=True, append_images=rest, duration=80, loop=0)
    return path


def turntable(frame: int) -> Path:
    """Goes wrong on purpose: one frame always fails, and two succeed with a black picture."""
    if frame == 13:
        sys.exit("Error: cannot open texture prop_diffuse.1013.tx (the demo always fails here)")
    picture = Image.new("RGB", SIZE)
    if frame not in (5, 6):
        prop = Image.effect_mandelbrot((SIZE[0], SIZE[0]), (-2.3, -1.8, 1.3, 1.8), 40)
        prop.putpalette([channel for time in range(256) for channel in _colour(time)])
        picture.paste(prop.convert("RGB").rotate(22.5 * frame), (0, (SIZE[1] - SIZE[0]) // 2))
    path = Path(f"turntable.{frame:04}.png")
    picture.save(path)
    return path


if __name__ == "__main__":
    step = {each.__name__: each for each in (render, comp, animation, turntable)}[sys.argv[1]]
    print("Wrote", step(int(sys.argv[2])).absolute())
