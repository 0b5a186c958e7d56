"""Submits and follows jobs on threads, which never touch Blender; a timer redraws the panel."""

import secrets
import threading

import bpy

from .client import ApiError, Client, FarmError, Job, Resource

SECONDS_BETWEEN_LOOKS = 2.0
SECONDS_BETWEEN_REDRAWS = 0.5


class Watch:
    def __init__(self, farm: Client, job: Job, key: str) -> None:
        self.farm, self.job, self.key = farm, job, key
        self.id = 0
        self.state = "submitting"  # Then the job's own, or "refused" or "unanswered".
        self.counts: dict[str, int] = {}
        self.note = ""
        self.dismissed = threading.Event()
        self.thread = threading.Thread(target=self._run, name="farmsite watch", daemon=True)

    @property
    def progress(self) -> tuple[int, int]:
        counts = self.counts
        return counts.get("succeeded", 0) + counts.get("eaten", 0), sum(counts.values())

    def _run(self) -> None:
        try:
            job = self.farm.submit(self.job, idempotency_key=self.key)
        except FarmError as error:
            refused = isinstance(error, ApiError) and error.status < 500
            self.note, self.state = str(error), "refused" if refused else "unanswered"
            return
        self.id = job["id"]
        self._show(job, "")
        while self.state == "active" and not self.dismissed.wait(SECONDS_BETWEEN_LOOKS):
            try:
                job = self.farm.job(self.id)
                idle = job["state"] == "active" and not job["counts"]["running"]
                self._show(job, self.farm.why(self.id)["summary"] if idle else "")
            except FarmError as error:
                self.note = str(error)  # The job goes on, and so does the watch.

    def _show(self, job: Resource, note: str) -> None:
        self.counts, self.note, self.state = job["counts"], note, job["state"]


watches: list[Watch] = []


def submit(farm: Client, job: Job) -> None:
    key = secrets.token_hex()
    for watch in watches:
        if watch.job == job and watch.state == "submitting":
            return  # A double click.
        if watch.job == job and watch.state == "unanswered":
            key = watch.key  # It may have arrived: the same key makes no second job.
    watches[:] = [w for w in watches if w.key != key and w.state != "refused"]
    watches.insert(0, Watch(farm, job, key))
    watches[0].thread.start()
    if not bpy.app.timers.is_registered(redraw):
        bpy.app.timers.register(redraw, persistent=True)


def dismiss(watch: Watch) -> None:
    watch.dismissed.set()
    watches.remove(watch)


def stop() -> None:
    while watches:
        dismiss(watches[0])
    if bpy.app.timers.is_registered(redraw):
        bpy.app.timers.unregister(redraw)


def redraw() -> float | None:
    """Returns the time until it should run again: never, once the last thread has had its say."""
    busy = any(watch.thread.is_alive() for watch in watches)
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "PROPERTIES":
                area.tag_redraw()
    return SECONDS_BETWEEN_REDRAWS if busy else None
