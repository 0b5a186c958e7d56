"""A driver session: asking for grants, and hearing what becomes of them."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from farmsite.client.connection import Connection, Resource
from farmsite.client.errors import ApiError, FarmError, WaitTimeout


class DriverSession:
    """Made by `Client.session`. A thread heartbeats, and keeps `grants` current, until it ends.

    Leaving its `with` block ends it: successful, failed on an exception, killed on Ctrl-C.
    """

    def __init__(self, farm: Connection, session_id: int, outage: float) -> None:
        self.id = session_id
        self.grants: list[Resource] = []
        self._farm = farm
        self._path = f"sessions/{session_id}/"
        self._outage = outage
        self._news: queue.Queue[Resource | FarmError] = queue.Queue()
        self._ended = threading.Event()
        threading.Thread(target=self._heartbeat, name="farm heartbeat", daemon=True).start()

    def __enter__(self) -> DriverSession:
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        if error is None:
            self.end()
        else:
            with suppress(FarmError):  # It will time out, and the first error says more.
                self.end("failed" if isinstance(error, Exception) else "killed")

    def request(self, id: int, **shape: Any) -> Resource:
        """Ask for one grant, with the route's keys: `cores`, `memory`, `hosts`, `command`..."""
        return self.request_many([{"id": id, **shape}])[0]

    def request_many(self, requests: Iterable[Mapping[str, Any]]) -> list[Resource]:
        """Up to 1,000 at once: all are accepted, or none."""
        return self._post(f"{self._path}requests/", {"requests": list(requests)})["results"]

    def release(self, *ids: int) -> None:
        self._post(f"{self._path}release/", {"ids": ids})

    def launch(self, grant: int, command: str | list[str], **options: Any) -> Resource:
        """Start a command in a held grant. Takes `env` and `workdir`."""
        return self._post(f"grants/{grant}/launch/", {"command": command, **options})

    def next_event(self, timeout: float | None = None) -> Resource:
        """The oldest event not yet taken. Its `kind` is granted, revoked or finished."""
        try:
            news = self._news.get(timeout=timeout)
        except queue.Empty:
            raise WaitTimeout(f"Session {self.id} had no event in {timeout:g} s.") from None
        if isinstance(news, FarmError):
            self._news.put(news)  # Nothing can follow it.
            raise news
        return news

    def log(self, grant: int, *, follow: bool = False) -> Iterator[bytes]:
        """A grant's log in pieces. With `follow`, goes on until the grant ends."""
        offset, pause = 0, 0.02
        while True:
            path = f"grants/{grant}/log/?offset={offset}"
            reply = self._farm._send("GET", path, retry_for=self._outage)
            offset = int(reply.headers["X-Log-Offset"])
            if reply.body:
                yield reply.body
            if not follow or reply.headers["X-Log-Complete"] == "true":
                return
            time.sleep(pause := min(pause * 1.5, 0.3))

    def end(self, status: str = "successful") -> None:
        """Give everything back. Ending a session that is over changes nothing."""
        if self._ended.is_set():
            return
        self._ended.set()
        self.grants = []
        try:
            self._farm._send("POST", f"{self._path}end/", {"status": status}, repeatable=True)
        except ApiError as error:
            if error.status != 409:
                raise

    def _post(self, path: str, body: Resource) -> Any:
        reply = self._farm._send("POST", path, body, retry_for=self._outage, repeatable=True)
        return self._farm._json(reply)

    def _heartbeat(self) -> None:
        beat = {"cursor": 0, "wait": min(30, self._farm.timeout / 2)}
        try:
            while True:
                news = self._post(f"{self._path}heartbeat/", beat)
                if self._ended.is_set():
                    raise FarmError(f"Session {self.id} has ended.")
                self.grants, beat["cursor"] = news["grants"], news["cursor"]
                for event in news["events"]:
                    self._news.put(event)
        except FarmError as error:
            self._news.put(error)
