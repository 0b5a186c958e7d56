"""The other work on the demo's farm, which gives each page of the dashboard something to show."""

from datetime import UTC, datetime, timedelta
from typing import Any

from farmsite.client import Client

POOL = "demo-overnight"
LICENCE = "demo-licence"
MARK = {"made_by": "farm demo"}
# The shot books 0.9 of a core a frame, so these fit beside it even on one core.
LIGHT = {"min_cores": 0.05, "min_memory": "64M"}


def clear_earlier_demos(client: Client) -> None:
    for job in list(client.each("jobs/", show="demo", state="active")):
        if job["metadata"] == MARK:
            client.kill(job["id"], reason="Left from an earlier `farm demo`.")


def add_company(client: Client, common: dict[str, Any]) -> None:
    _ensure(client, "pools/", {"name": POOL, "weight": 0.5})
    _ensure(client, "limits/", {"name": LICENCE, "maximum": 1})
    for job in _jobs():
        client.submit({"show": "demo", **common, **job})


def _ensure(client: Client, route: str, resource: dict[str, Any]) -> None:
    """Make it, or undo what was applied to it in an earlier demo."""
    for each in client.each(route):
        if each["name"] == resource["name"]:
            client.request("PATCH", f"{route}{each['id']}/", resource)
            return
    client.request("POST", route, resource)


def _jobs() -> list[dict[str, Any]]:
    simulate = {
        "name": "simulate",
        "command": "for step in 1 2 3 4 5; do echo Frame {frame}, substep $step; sleep 2; done",
        "frames": "1-180",
        "limits": [LICENCE],
    }
    turntable = {
        "name": "turntable",
        "command": '"$PYTHON" shot.py turntable {frame}',
        "frames": "1-16",
        "outputs": ["turntable.{frame:04}.png"],
    }
    denoise = {"name": "denoise", "command": "true", "frames": "1-24", "tags": ["demo-denoiser"]}
    return [
        {
            "name": "demo cloud sim (slow, one licence, due too soon)",
            "shot": "clouds",
            "pool": POOL,
            "deadline": (datetime.now(UTC) + timedelta(minutes=20)).isoformat(),
            "layers": [simulate | LIGHT],
        },
        {
            "name": "demo turntable (a dead frame, two black ones)",
            "shot": "prop",
            "max_retries": 1,
            "max_cores": LIGHT["min_cores"],
            "layers": [turntable | LIGHT],
        },
        {"name": "demo denoise (no host can run it)", "shot": "zoom", "layers": [denoise]},
    ]
