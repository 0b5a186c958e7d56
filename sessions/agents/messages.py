"""Checks what agents send, item by item, so that one bad item harms no other."""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sessions import protocol
from sessions.agents.thumbnails import read_jpeg
from sessions.models import Cause

T = TypeVar("T")

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
CAUSES = frozenset(Cause.values)
MAX_ITEMS = 20_000
MAX_PROGRAMS = 200
MAX_LOG_OFFSET = 2 * (protocol.LOG_HEAD_BYTES + protocol.LOG_TAIL_BYTES)
UNREADABLE = (AttributeError, KeyError, TypeError, ValueError)


@dataclass
class Batch:
    """Everything that one agent has reported since its reports were last stored."""

    held: list[str] = field(default_factory=list)
    started: list[str] = field(default_factory=list)
    results: list[protocol.Result] = field(default_factory=list)
    closed: list[protocol.Closed] = field(default_factory=list)
    logs: list[tuple[str, int, bytes]] = field(default_factory=list)
    thumbnails: list[tuple[str, int, bytes]] = field(default_factory=list)
    findings: list[protocol.OutputFinding] = field(default_factory=list)
    progress: dict[str, float] = field(default_factory=dict)
    programs: list[protocol.Program] | None = None
    cached: list[str] | None = None
    heartbeat: protocol.Heartbeat | None = None
    problems: list[str] = field(default_factory=list)
    size: int = 0

    def add(self, report: dict[str, Any]) -> None:
        self.held += self._readable(report, "held", _uuid)
        self.started += self._readable(report, "started", _uuid)
        self.logs += self._readable(report, "logs", _log_chunk)
        self.results += self._readable(report, "results", self._result_or_failure)
        self.closed += self._readable(report, "closed", _closed)
        self.thumbnails += self._readable(report, "thumbnails", _thumbnail)
        self.findings += self._readable(report, "findings", _finding)
        if "progress" in report:
            self.progress = dict(self._readable(report, "progress", _progress))
        if "programs" in report:
            self.programs = self._readable(report, "programs", _program)[:MAX_PROGRAMS]
        if "cached" in report:
            self.cached = self._readable(report, "cached", _landmark)[: protocol.MOST_CACHED]
        if "heartbeat" in report:
            self.heartbeat = self._heartbeat(report["heartbeat"])

    def _heartbeat(self, item: dict[str, Any]) -> protocol.Heartbeat:
        return {
            "number": _whole(item["number"]),
            "applied": _whole(item["applied"]),
            "processes": self._readable(item, "processes", _process_or_blank),
            "ended": self._readable(item, "ended", _uuid),
            "trouble": _text(item["trouble"], 1000),
            "in_use": _text(item.get("in_use", ""), 200),
            "slots": self._readable(item, "slots", _uuid),
        }

    def _result_or_failure(self, item: dict[str, Any]) -> protocol.Result:
        """The process has ended, even if its result makes no sense."""
        uuid = _uuid(item["uuid"])
        try:
            return _result(item)
        except UNREADABLE as error:
            self.problems.append(f"an unreadable result for grant {uuid} ({error!r})")
            return protocol.Result(
                uuid=uuid,
                cause=Cause.FAILED,
                diagnostic="The agent's result was unreadable.",
                exit_code=None,
                peak_memory=0,
                run_time=0,
            )

    def _readable(self, report: dict[str, Any], key: str, read: Callable[[Any], T]) -> list[T]:
        if key not in report:
            return []
        items = []
        for item in _list(report[key]):
            try:
                items.append(read(item))
            except UNREADABLE as error:
                self.problems.append(f"an unreadable entry under {key} ({error!r})")
        return items


def read_hello(hello: dict[str, Any]) -> protocol.Hello:
    name = hello["name"]
    if not (0 < len(name) <= 255 and name.isprintable()):
        raise ValueError("a host's name is 1 to 255 printable characters")
    return {
        "type": "hello",
        "protocol": hello["protocol"],
        "version": _text(hello["version"], 64),
        "name": name,
        "secret": _text(hello["secret"], 1000),
        "platform": _text(hello["platform"], 16),
        "millicores": _whole(hello["millicores"], 2**30),
        "memory": _whole(hello["memory"]),
        "gpus": _whole(hello["gpus"], 2**20),
        "gpu_memory": _whole(hello["gpu_memory"]),
        "tags": [_text(tag, 255) for tag in _list(hello["tags"])],
        "rack": _text(hello["rack"], 255),
        "capabilities": [_text(name, 64) for name in _list(hello.get("capabilities", []))],
        "facts": {
            _text(key, 64): _text(fact, 255)
            for key, fact in hello.get("facts", {}).items()
            if isinstance(fact, str)  # A later release may send other kinds.
        },
        "admins_only": _text(hello.get("admins_only", "upgrade its agent"), 1000),
    }


def _result(item: dict[str, Any]) -> protocol.Result:
    if item["cause"] not in CAUSES:
        raise ValueError("unknown cause")
    exit_code = item["exit_code"]
    result: protocol.Result = {
        "uuid": _uuid(item["uuid"]),
        "cause": item["cause"],
        "diagnostic": _text(item["diagnostic"], 4000),
        "exit_code": None if exit_code is None else _whole(exit_code, least=-(2**32)),
        "peak_memory": _whole(item["peak_memory"]),
        "run_time": _amount(item["run_time"]),
    }
    if "error_line" in item:
        result["error_line"] = _text(item["error_line"], 500)
    if "back_off" in item:
        result["back_off"] = _amount(item["back_off"])
    if "start_time" in item:
        result["start_time"] = _amount(item["start_time"])
    if item.get("warm") is True:
        result["warm"] = True
    # The first release says so only in words.
    if item.get("fenced") is True or result["diagnostic"].startswith("fenced:"):
        result["fenced"] = True
    if item.get("outputs"):
        result["outputs"] = [
            {
                "path": _text(output["path"], 4096),
                "size": None if output["size"] is None else _whole(output["size"]),
            }
            for output in item["outputs"][:MAX_ITEMS]
        ]
    return result


def _closed(item: dict[str, Any]) -> protocol.Closed:
    return {"uuid": _uuid(item["uuid"]), "diagnostic": _text(item["diagnostic"], 4000)}


def _log_chunk(item: dict[str, Any]) -> tuple[str, int, bytes]:
    return (
        _uuid(item["uuid"]),
        _whole(item["offset"], MAX_LOG_OFFSET),
        base64.b64decode(item["data"]),
    )


def _thumbnail(item: dict[str, Any]) -> tuple[str, int, bytes]:
    output = _whole(item["output"], protocol.THUMBNAIL_OUTPUTS - 1)
    return _uuid(item["uuid"]), output, read_jpeg(item["data"])


def _finding(item: dict[str, Any]) -> protocol.OutputFinding:
    finding: protocol.OutputFinding = {
        "uuid": _uuid(item["uuid"]),
        "output": _whole(item["output"], MAX_ITEMS),
        "size": None if item["size"] is None else _whole(item["size"]),
    }
    if item.get("content") in protocol.PICTURE_CONTENTS:
        finding["content"] = item["content"]
    if "brightness" in item:
        finding["brightness"] = min(_amount(item["brightness"]), 1.0)
    return finding


def _program(item: dict[str, Any]) -> protocol.Program:
    return {
        "name": _text(item["name"], 40).casefold(),
        "path": _text(item["path"], 1000),
        "version": _text(item["version"], 40),
        "problem": _text(item["problem"], 500),
    }


def _landmark(item: str) -> str:
    return _text(item, protocol.LANDMARK_CHARACTERS)


def _progress(item: dict[str, Any]) -> tuple[str, float]:
    return _uuid(item["uuid"]), min(_amount(item["percent"]), 100.0)


def _process_or_blank(item: dict[str, Any]) -> protocol.Process:
    """The process is alive, even if its figures make no sense."""
    try:
        return _process(item)
    except UNREADABLE:
        return protocol.Process(
            uuid=_uuid(item["uuid"]),
            memory=0,
            peak_memory=0,
            cores=0,
            run_time=0,
            log_age=0,
            last_line="",
            tree=[],
        )


def _process(item: dict[str, Any]) -> protocol.Process:
    process: protocol.Process = {
        "uuid": _uuid(item["uuid"]),
        "phase": _text(item.get("phase", "run"), 32),
        "memory": _whole(item["memory"]),
        "peak_memory": _whole(item["peak_memory"]),
        "cores": _amount(item["cores"]),
        "run_time": _amount(item["run_time"]),
        "log_age": _amount(item["log_age"]),
        "last_line": _text(item["last_line"], 500),
        "tree": [_text(name, 100) for name in item["tree"][:50]],
        "paused": item.get("paused") is True,
    }
    if transfer := item.get("transfer"):
        process["transfer"] = {
            "done": _whole(transfer["done"]),
            "total": _whole(transfer["total"]),
            "trouble": _text(transfer["trouble"], 500),
        }
    if item.get("fenced") is True:
        process["fenced"] = True
    return process


def _list(value: Any) -> list[Any]:
    if not isinstance(value, list) or len(value) > MAX_ITEMS:
        raise ValueError(f"not a list of at most {MAX_ITEMS} entries")
    return value


def _uuid(value: str) -> str:
    if not UUID.fullmatch(value):
        raise ValueError("not a UUID")
    return value


def _text(value: str, most: int) -> str:
    return value.replace("\0", "\ufffd")[:most]  # PostgreSQL's text cannot hold a NUL.


def _whole(value: Any, most: int = 2**60, least: int = 0) -> int:
    if type(value) is not int or not least <= value <= most:
        raise ValueError(f"not a whole number from {least} to {most}")
    return value


def _amount(value: float) -> float:
    return float(min(max(value, 0), 1e9))
