"""Renders a lit sphere as a PGM picture: `render.py FOLDER HUNDREDTHS_OF_A_STOP`."""

import math
import sys
from pathlib import Path

SIZE = 128
LIGHT = (-0.48, -0.6, 0.64)


def radiance(column: int, row: int) -> float:
    x, y = (2.4 * (value / SIZE - 0.5) for value in (column, row))
    if x * x + y * y > 1:
        return 0.01
    normal = (x, y, math.sqrt(1 - x * x - y * y))
    return 0.02 + 0.15 * max(0, sum(a * b for a, b in zip(normal, LIGHT, strict=True)))


def main() -> None:
    folder, exposure = Path(sys.argv[1]), int(sys.argv[2])
    gain = 2 ** (exposure / 100)
    pixels = bytes(
        round(255 * min(1, gain * radiance(column, row)) ** (1 / 2.2))
        for row in range(SIZE)
        for column in range(SIZE)
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"sphere.{exposure}.pgm").write_bytes(b"P5 %d %d 255\n" % (SIZE, SIZE) + pixels)
    print(f"brightness {sum(pixels) / len(pixels) / 255:.4f}")


if __name__ == "__main__":
    main()
