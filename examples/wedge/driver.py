"""Finds the exposure that gives a mid-grey picture: a coarse wedge, then a fine one near its best.

It runs on the farm, which sets FARM_URL, FARM_JOB_ID and a FARM_TOKEN good for this job alone.
"""

import os
import sys
import time

from farmsite.client import Client

TARGET = 0.5
JOB = int(os.environ["FARM_JOB_ID"])
farm = Client()


def wedge(name: str, exposures: str) -> int:
    """Render these exposures as a new layer, and return the best."""
    # A driver that was stopped starts again from the top, and finds its layers there.
    layer = next(farm.each("layers/", job=JOB, name=name), None) or farm.request(
        "POST",
        f"jobs/{JOB}/layers/",
        {
            "name": name,
            "frames": exposures,
            "command": [sys.executable, "render.py", f"out/{name}", "{frame}"],
            "outputs": [f"out/{name}/sphere.{{frame}}.pgm"],
        },
    )
    while (counts := farm.get(f"layers/{layer['id']}/")["counts"])["waiting"] + counts["running"]:
        time.sleep(0.5)
    brightness = {
        frame["number"]: float(b"".join(farm.log(frame["id"])).split()[-1])
        for frame in farm.each("frames/", layer=layer["id"], state="succeeded")
    }
    best = min(brightness, key=lambda exposure: abs(brightness[exposure] - TARGET))
    print(f"{name}: {best / 100:+.2f} stops gives a brightness of {brightness[best]}", flush=True)
    return best


coarse = wedge("wedge", "0-500x100")
wedge("refine", f"{coarse - 50}-{coarse + 50}x10")
