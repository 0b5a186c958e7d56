"""What the farm has to offer the panel. A thread fetches it, so that no redraw waits."""

import re
import threading
import time
from collections.abc import Iterable

from .client import Client, FarmError, Resource

SECONDS_FRESH = 300
RECENT_JOBS = 200
EARLIER_JOBS = 5
VERSION_TAG = re.compile(r"blender-(\d+\.\d+)")


class Choices:
    """For one farm, one user and one open file."""

    def __init__(self, url: str, token: str, file: str) -> None:
        self.key, self.asked_at = (url, token, file), time.monotonic()
        self.names: dict[str, list[str]] = {}  # By the setting that they are for.
        self.shots: dict[str, list[str]] = {}  # By show.
        self.earlier_jobs: list[Resource] = []
        self.problem = ""
        self.thread = threading.Thread(target=self._fetch, name="farmsite choices", daemon=True)

    def _fetch(self) -> None:
        url, token, file = self.key
        try:
            farm = Client(url, token, timeout=10)
            mine = {"user": farm.get("me/")["name"], "metadata": f"file={file}"}
            own_jobs = farm.get("jobs/", page_size=EARLIER_JOBS, **mine)["results"]
            jobs = farm.get("jobs/", page_size=RECENT_JOBS)["results"]
            tags = {tag for host in farm.each("hosts/") for tag in _tags_of(host)}
            names = {
                "show": (job["show"] for job in jobs),
                "pool": (pool["name"] for pool in farm.each("pools/") if pool["may_submit"]),
                "limits": (limit["name"] for limit in farm.each("limits/")),
                "tags": (tag for tag in tags if not re.fullmatch(r"blender(-[\d.]+)?", tag)),
                "blender_version": (each[1] for each in map(VERSION_TAG.fullmatch, tags) if each),
            }
            self.names = {setting: _sorted(each) for setting, each in names.items()}
        except FarmError as error:
            self.problem = str(error)
            return
        self.shots = {
            show: _sorted(job["shot"] for job in jobs if job["show"] == show)
            for show in {job["show"] for job in jobs}
        }
        self.earlier_jobs = [job for job in own_jobs if job["inputs"]]


current = Choices("", "", "")


def refresh(url: str, token: str, file: str, *, force: bool = False) -> bool:
    """Starts a fetch if the choices are stale or are another farm's, and says whether it did."""
    global current
    is_same = current.key == (url, token, file)
    is_fresh = not force and time.monotonic() - current.asked_at < SECONDS_FRESH
    if is_same and (is_fresh or current.thread.is_alive()):
        return False
    old, current = current, Choices(url, token, file)
    if is_same:
        current.names, current.shots, current.earlier_jobs = old.names, old.shots, old.earlier_jobs
    current.thread.start()
    return True


def _tags_of(host: Resource) -> list[str]:
    return [*host["tags"], *host["found_tags"]]


def _sorted(names: Iterable[str]) -> list[str]:
    return sorted(set(filter(None, names)))
