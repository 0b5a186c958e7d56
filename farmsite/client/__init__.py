"""A Farmsite client in one file, for Python 3.9+ and nothing but its standard library.

    farm = Client("https://farm:8000", token)
    job = Job("sh010")
    job.add_layer("render", ["render", "shot.scene", "{frame}"], frames=range(1, 101))
    farm.wait(farm.submit(job)["id"], progress=lambda job: print(job["counts"]))

Resources are the REST API's, as dictionaries. A client may be shared between threads. A time
with no zone, as text or a datetime, is this machine's. The token is sent only to a server whose
certificate an authority vouches for, or has the fingerprint that the token ends with.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal

from farmsite.client.connection import Connection, Resource, with_query
from farmsite.client.downloads import Fetcher
from farmsite.client.drivers import DriverSession
from farmsite.client.errors import (
    ApiError,
    CommandFailed,
    FarmError,
    FileError,
    JobPaused,
    Unreachable,
    Untrusted,
    WaitTimeout,
)
from farmsite.client.inputs import find_inputs, outputs_among_inputs
from farmsite.client.job_file import Job, literal, range_text
from farmsite.client.transfers import Progress, Transfer
from farmsite.client.uploads import Upload
from farmsite.client.wedges import batch_body, wedge

__all__ = [
    "ApiError",
    "Client",
    "CommandFailed",
    "DriverSession",
    "FarmError",
    "Fetcher",
    "FileError",
    "Job",
    "JobPaused",
    "Resource",
    "Transfer",
    "Unreachable",
    "Untrusted",
    "WaitTimeout",
    "find_inputs",
    "literal",
    "wedge",
]


class Client(Connection):
    """`url` and `token` default to FARM_URL and FARM_TOKEN.

    A request waits `timeout` seconds for its answer. One that is safe to repeat, or that never
    reached the server, is tried again for `retry_for` seconds.
    """

    def submit(
        self,
        job: Mapping[str, Any],
        *,
        idempotency_key: str | None = None,
        progress: Progress = None,
    ) -> Resource:
        """Submit a job file's content. However often it has to be sent, one job is made.

        Its `inputs` are uploaded first, as they are now; the reply's `upload` says what was sent.
        A template's `values` are a key of the job, and `template` names one kept on the farm.
        """
        job = self._with_template(job)
        if not _lists_inputs(job):
            return self.request("POST", "jobs/", job, idempotency_key=idempotency_key or _new_key())
        job = _with_workdir(job)
        upload, _, warnings = self._check_travelling(job, progress)
        sent = upload.send()
        made = self.submit(_frozen(job, sent), idempotency_key=idempotency_key)
        return _with_warnings({**made, "upload": sent}, warnings)

    def preview(self, job: Mapping[str, Any]) -> Resource:
        """Check a job, and return its layers' frames and first commands. Nothing is stored."""
        job = self._with_template(job)
        if not _lists_inputs(job):
            return self.request("POST", "jobs/", job, query={"dry_run": True})
        upload, preview, warnings = self._check_travelling(_with_workdir(job), None)
        inputs = {"files": len(upload.files), "size": upload.size}
        return _with_warnings({**preview, "inputs": inputs}, warnings)

    def submit_batch(
        self,
        jobs: Iterable[Mapping[str, Any]],
        *,
        dry_run: bool = False,
        idempotency_key: str | None = None,
        progress: Progress = None,
    ) -> Resource:
        """Submit all of the jobs, such as a `wedge`'s, or none. Returns `batch` and `jobs`."""
        kept: dict[str, Resource] = {}
        named = (self._with_template(job, kept) for job in jobs)
        ready = [_with_workdir(job) if _lists_inputs(job) else job for job in named]
        if dry_run or any(map(_lists_inputs, ready)):
            previews = self.request("POST", "batches/", batch_body(ready), query={"dry_run": True})
            found = {
                place: _inputs_of(preview)
                for place, preview in enumerate(previews["jobs"])
                if _lists_inputs(ready[place])
            }
            uploads = {
                inputs: Upload(self, find_inputs(*inputs), progress)
                for inputs in dict.fromkeys(found.values())
            }
            if dry_run:
                return previews
            sent = {inputs: upload.send() for inputs, upload in uploads.items()}
            for place, inputs in found.items():
                ready[place] = _frozen(ready[place], sent[inputs])
        key = idempotency_key or _new_key()
        return self.request("POST", "batches/", batch_body(ready), idempotency_key=key)

    def template(self, name: str) -> Resource:
        """One that is kept on the farm: its `parameters`, its `text` and its `document`."""
        for found in self.each("job-templates/", name=name) if name.strip() else ():
            return found
        names = ", ".join(each["name"] for each in self.each("job-templates/"))
        raise FarmError(f"The farm has no template {name!r}. It has: {names or 'none'}.")

    def _with_template(
        self, job: Mapping[str, Any], kept: dict[str, Resource] | None = None
    ) -> Mapping[str, Any]:
        """The server reads `template` too, but only the template says whether the job travels."""
        name, kept = job.get("template"), {} if kept is None else kept
        if not isinstance(name, str) or "inputs" in job:
            return job
        if name not in kept:
            kept[name] = self.template(name)["document"]
        travels = kept[name].get("inputs") is not None
        keys = ("inputs", "workdir") if travels else ()
        return {**{key: kept[name][key] for key in keys if key in kept[name]}, **job}

    def upload(
        self,
        files: Mapping[str, str | os.PathLike[str]],
        *,
        progress: Progress = None,
        outage: float = 60,
    ) -> Resource:
        """Freeze files from anywhere, each under the relative path that is its key.

        Returns `manifest`, for a job's `"inputs": {"manifest": ...}`, with `files`, `size`,
        `sent_files` and `sent_size`. Only what the farm lacks is sent.
        """
        return Upload(self, files, progress, outage).send()

    def files(self, job: int, role: Literal["input", "output"] | None = None) -> list[Resource]:
        """A travelling job's files: each has a `path`, `size`, `sha256` and `role`."""
        return list(self.each(f"jobs/{job}/files/", role=role))

    def fetch(
        self,
        job: int,
        to: str | os.PathLike[str] | None = None,
        *,
        follow: bool = False,
        overwrite: bool = False,
        progress: Progress = None,
    ) -> list[str]:
        """Download a job's outputs, by default into its `workdir`, and return where they are.

        With `follow`, goes on as long as `wait`. See `Fetcher` for what is never replaced.
        """
        fetcher = Fetcher(self, job, to, overwrite=overwrite, progress=progress)
        if follow:
            self.wait(job, progress=fetcher.keep_up)
        else:
            fetcher.fetch()
        if fetcher.refused:
            raise FileError("\n".join(fetcher.refused.values()))
        return list(fetcher.fetched.values())

    def job(self, job: int) -> Resource:
        return self.get(f"jobs/{job}/")

    def job_url(self, job: int) -> str:
        """The job's page on the dashboard."""
        return f"{self.url}/jobs/{job}/"

    def why(self, job: int) -> Resource:
        """Why the job's frames wait: a `summary`, its `reasons`, and whether it `can_run`."""
        return self.get(f"jobs/{job}/why/")

    def forecast(self, changes: Iterable[Mapping[str, Any]] = ()) -> Resource:
        """When each active job would finish, with changes like `{"job": 7, "priority": 90}`."""
        return self.request("POST", "forecast/", {"changes": [*map(dict, changes)]})

    def apply_changes(self, changes: Iterable[Mapping[str, Any]], *, reason: str = "") -> Resource:
        """Make the changes that `forecast` takes, all or none."""
        body = {"changes": [*map(dict, changes)], "reason": reason}
        return self.request("POST", "forecast/apply/", body)

    def pause(self, job: int, *, reason: str = "") -> Resource:
        return self.request("POST", f"jobs/{job}/pause/", {"reason": reason})

    def resume(self, job: int, *, reason: str = "") -> Resource:
        return self.request("POST", f"jobs/{job}/resume/", {"reason": reason})

    def kill(self, job: int, *, reason: str = "") -> Resource:
        """Returns the queued command, for `wait_for_command`."""
        body = {"reason": reason}
        return self.request("POST", f"jobs/{job}/kill/", body, idempotency_key=_new_key())

    def approve(self, layer: int, *, reason: str = "") -> Resource:
        """Let a layer with `approval` start."""
        return self.request("POST", f"layers/{layer}/approve/", {"reason": reason})

    def export(self, job: int) -> Resource:
        """The job as it stands, as a job file's content."""
        return self.get(f"jobs/{job}/file/")

    def resubmit(
        self,
        job: int,
        *,
        values: Mapping[str, Any] | None = None,
        only: str | None = None,
        reason: str = "",
    ) -> Resource:
        """Submit a job again, and return the new one. `only` is "dead" or "missing"."""
        body = {"values": dict(values or {}), "only": only, "reason": reason}
        return self.request("POST", f"jobs/{job}/resubmit/", body, idempotency_key=_new_key())

    def change_layer(self, layer: int, **settings: Any) -> Resource:
        """Change a layer's settings, such as `frames`, `chunk` or `paused`, and return it.

        With `preview=True` it only says what would happen, and gives a `confirmation` to send.
        """
        if not isinstance(settings.get("frames", ""), (str, int)):
            settings["frames"] = range_text(settings["frames"])
        return self.request("PATCH", f"layers/{layer}/", settings)

    def frame_command(
        self,
        verb: Literal["retry", "eat", "kill", "mark-done"],
        *,
        job: int | None = None,
        layer: int | None = None,
        **selection: Any,
    ) -> Resource:
        """Queue a command on a layer's frames, or else a job's, and return it.

        Takes the route's keys: `ids`, `state`, `range`, `stale`, `dependants`, `reason`,
        `dry_run` and `confirmation`.
        """
        if job is None and layer is None:
            raise TypeError("frame_command() needs a job or a layer")
        target = f"jobs/{job}" if layer is None else f"layers/{layer}"
        path = f"{target}/{verb}-frames/"
        return self.request("POST", path, selection, idempotency_key=_new_key())

    def wait(
        self,
        job: int,
        *,
        progress: Callable[[Resource], object] | None = None,
        timeout: float | None = None,
        outage: float = 60,
    ) -> Resource:
        """Return the job once it is no longer active, giving each look at it to `progress`.

        Raises JobPaused if it has paused itself, once its running frames have finished.
        The server may be away for `outage` seconds at a time.
        """
        for found in self._poll(f"jobs/{job}/", timeout, outage):
            if progress:
                progress(found)
            if found["state"] != "active":
                return found
            if found.get("paused_itself") and not found["counts"]["running"]:
                raise JobPaused(found)
        raise WaitTimeout(f"Job {job} is still active after {timeout:g} s.")

    def wait_for_command(
        self, command: int, *, timeout: float | None = None, outage: float = 60
    ) -> Resource:
        """Return the command once it is done; `changed` says how much it did."""
        for found in self._poll(f"commands/{command}/", timeout, outage):
            if found["state"] == "failed":
                raise CommandFailed(f"Command {command} failed: {found['error']}")
            if found["state"] == "done":
                return found
        raise WaitTimeout(f"Command {command} is accepted, but not applied after {timeout:g} s.")

    def log(
        self, frame: int, *, attempt: int | None = None, follow: bool = False, outage: float = 60
    ) -> Iterator[bytes]:
        """The log of a frame (by id) in pieces: its last attempt's, unless one is given.

        With `follow`, goes on until that attempt ends, waiting for it to start if need be.
        """
        offset = 0
        while True:
            path = with_query(f"frames/{frame}/log/", {"attempt": attempt, "offset": offset})
            reply = self._send("GET", path, retry_for=outage if follow else None)
            attempt = int(reply.headers["X-Log-Attempt"]) or None
            offset = int(reply.headers["X-Log-Offset"])
            if reply.body:
                yield reply.body
            if reply.headers["X-Log-Complete"] == "true":
                return
            if not reply.body:
                if not follow:
                    return
                if not attempt and self.get(f"frames/{frame}/")["state"] in ("succeeded", "eaten"):
                    follow = False  # If it has not run by the next read, it never will.
                time.sleep(0.3)

    def session(self, name: str, *, outage: float = 600, **settings: Any) -> DriverSession:
        """Open a driver session, for a `with` block. It takes the settings that the route does.

        The server may be away for `outage` seconds at a time.
        """
        opened = self.request("POST", "sessions/", {"name": name, **settings})
        return DriverSession(self, opened["id"], outage)

    def _check_travelling(
        self, job: Mapping[str, Any], progress: Progress
    ) -> tuple[Upload, Resource, list[str]]:
        """All that can be refused before a file is read. Returns the preview and warnings too."""
        if not _is_template(job):
            preview = self.request("POST", "jobs/", {**job, "inputs": []}, query={"dry_run": True})
            filled, files = job, find_inputs(job["workdir"], job["inputs"])
        else:  # Only the server fills in values.
            filled = preview = self.request("POST", "jobs/", job, query={"dry_run": True})
            files = find_inputs(*_inputs_of(preview))
        return Upload(self, files, progress), preview, outputs_among_inputs(filled, files)


def _lists_inputs(job: Mapping[str, Any]) -> bool:
    """Whether it names files to upload, and not a manifest."""
    return job.get("inputs") is not None and not isinstance(job["inputs"], Mapping)


def _is_template(job: Mapping[str, Any]) -> bool:
    return "params" in job or "template" in job


def _inputs_of(preview: Resource) -> tuple[str, tuple[str, ...]]:
    return preview["workdir"], tuple(preview["input_patterns"])


def _frozen(job: Mapping[str, Any], sent: Resource) -> Resource:
    """A template keeps its patterns, since other values may name other files."""
    patterns = {"patterns": job["inputs"]} if _is_template(job) else {}
    return {**job, "inputs": {"manifest": sent["manifest"], **patterns}}


def _with_workdir(job: Mapping[str, Any]) -> Resource:
    return {**job, "workdir": job.get("workdir") or os.path.realpath(os.curdir)}


def _with_warnings(reply: Resource, more: list[str]) -> Resource:
    return {**reply, "warnings": [*reply.get("warnings", ()), *more]} if more else reply


def _new_key() -> str:
    return os.urandom(16).hex()
