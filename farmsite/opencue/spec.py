"""Reads OpenCue's XML job specification into job files. No database is touched."""

import re
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring
from rest_framework.exceptions import ValidationError

from farmsite.opencue.calls import Fields, Unserved
from farmsite.opencue.lookups import cue_name, split_frame_name
from farmsite.opencue.messages import CLAIMED_USER
from farmsite.opencue.tags import any_one_of, tag_entries
from layers.jobfile import CUE_MARK
from layers.jobfile.tokens import quote
from layers.launch.cue import SPARE_CORES
from sessions.common.values.json_size import MAX_VALUES
from sessions.common.variables import literal

NAME = re.compile(r"[\w.-]{3,}")
# These reach commands through #JOB#, so they hold nothing that a shell would act on.
PREFIX_PART = re.compile(r"[\w.@-]+")
# 0 asks for all of a host's cores, and -N for all but N.
ALL_CORES = re.compile(r"(-[0-9]{1,6}(\.[0-9]*)?|0+(\.0*)?)(e-2)?")
LINKS = {"FRAME_BY_FRAME": "frame_by_frame", "PREVIOUS_FRAME": "previous_frame"}
WHOLE = re.compile(r"(JOB|LAYER|FRAME)_ON_(JOB|LAYER|FRAME|SIM_FRAME|ANY)")
JOB_KEYS = {
    "paused": "paused",
    "priority": "priority",
    "maxretries": "max_retries",
    "autoeat": "auto_eat",
    "maxcores": "max_cores",
}
LAYER_KEYS = {"range": "frames", "chunk": "chunk", "threadable": "threadable", "gpus": "min_gpus"}


@dataclass
class Depend:
    job: str
    waiter: Fields  # Its `layer` and `frame`, as far as they are named.
    on_job: str
    entry: Fields


@dataclass
class CueSpec:
    show: str
    shot: str
    user: str
    root: Element

    def job_name(self, written: str) -> str:
        prefix = f"{self.show}-{self.shot}-{self.user}_".lower()
        name = re.sub("_{2,}", "_", written.lower().removeprefix(prefix))
        return prefix + _name(name, "job").lstrip("_")

    def jobs(self) -> list[tuple[Fields, Fields | None]]:
        """Each job file, with the render partition that it asks for."""
        jobs = self.root.findall("job")
        if not jobs:
            raise ValidationError("The spec holds no <job>.")
        return [(self._job(job), _partition(job.find("localbook"))) for job in jobs]

    def depends(self) -> list[Depend]:
        return [self._depend(element) for element in self.root.findall("depends/depend")]

    def _job(self, element: Element) -> Fields:
        if _text(element, "maxgpus"):
            raise Unserved("Farmsite does not serve a job's <maxgpus>. Use a limit.")
        name = self.job_name(element.get("name", ""))
        layers = [_layer(layer, _text(element, "os")) for layer in element.findall("layers/layer")]
        posts = [layer for layer in layers if layer["env"]["CUE_LAYER_TYPE"] == "post"]
        others = [layer["name"] for layer in layers if layer["env"]["CUE_LAYER_TYPE"] != "post"]
        for post in posts:
            post["depends"] += others
        return {
            "priority": 1,
            **_copied(element, JOB_KEYS),
            "name": name,
            "show": self.show,
            "shot": self.shot,
            "metadata": {CLAIMED_USER: self.user},
            "env": _env(element)
            | {
                CUE_MARK: "1",
                "CUE_JOB": name,
                "CUE_SHOW": self.show,
                "CUE_SHOT": self.shot,
                "CUE_USER": self.user,
                "CUE_LOG_PATH": ".",
            },
            "layers": layers,
        }

    def _depend(self, element: Element) -> Depend:
        written = element.get("type", "").upper()
        if whole := WHOLE.fullmatch(written):
            waits, on = whole[1], whole[2]
            anyframe = element.get("anyframe", "").lower() == "true"
            kind = "any_frame" if on == "ANY" or (anyframe and on == "LAYER") else "whole"
        elif written in LINKS:
            waits, on, kind = "LAYER", "LAYER", LINKS[written]
        else:
            raise ValidationError({"depend": f"{written!r} is not a type of dependency."})
        return Depend(
            job=_required(element, "depjob"),
            waiter=_end(element, "dep", waits),
            on_job=_required(element, "onjob"),
            entry={"type": kind, **_end(element, "on", on)},
        )


def read_spec(text: str) -> CueSpec:
    if text.count("<") > 2 * MAX_VALUES:
        raise ValidationError(f"A spec holds {MAX_VALUES:,} elements at most.")
    try:
        # The DOCTYPE that every client sends is allowed, and its address is never opened.
        root = fromstring(text.lstrip("\ufeff \t\r\n"))
    except DefusedXmlException:
        raise ValidationError("The spec declares an entity, which is not allowed.") from None
    except ParseError as error:
        raise ValidationError(f"The spec is not well-formed XML: {error}.") from None
    if root.tag != "spec":
        raise ValidationError(f"The document is a <{root.tag}>, not a <spec>.")
    show, shot, user = (_required(root, tag) for tag in ("show", "shot", "user"))
    for tag, value in [("show", show), ("user", user)]:
        if not PREFIX_PART.fullmatch(value):
            raise ValidationError({tag: f"{value!r} may hold letters, digits and . _ - @ only."})
    return CueSpec(show, _name(shot, "shot"), user, root)


def _layer(element: Element, systems: str) -> Fields:
    """Its `services` and `systems` are for `layer_services.py`, which takes them out."""
    services = _texts(element, "services/service")
    layer: dict[str, Any] = {
        "name": _name(element.get("name", ""), "layer"),
        "services": services,
        "systems": tag_entries(systems),
        **_copied(element, LAYER_KEYS),
    }
    env = _env(element)
    if cores := _text(element, "cores"):
        cores = cores if "." in cores else f"{cores}e-2"
        if ALL_CORES.fullmatch(cores):
            spare = int(-float(cores))
            env[SPARE_CORES], layer["min_cores"] = str(spare), spare + 1
            layer["max_cores"] = None  # Whatever its service has.
        else:
            layer["min_cores"] = cores
    for tag, key, bare_unit in [
        ("memory", "min_memory", "G"),
        ("gpu_memory", "min_gpu_memory", "G"),
        ("timeout", "timeout", "m"),
        ("timeout_llu", "timeout_llu", "m"),
    ]:
        if amount := _text(element, tag):
            layer[key] = amount + bare_unit if amount[-1].isdigit() else amount
    if tags := _text(element, "tags"):
        layer["tags"] = tag_entries(tags)
    return layer | {
        "command": quote(_required(element, "cmd")),
        "chunk": layer.get("chunk", "1"),
        "worker": False,  # Its command has OpenCue's tokens, whatever its preset is for.
        "shell": "cmd" if any_one_of(systems).lower() == "windows" else "sh",
        "limits": _texts(element, "limits/limit"),
        "outputs": [quote(path) for path in dict.fromkeys(_texts(element, "outputs/output"))],
        "output_check": "off",
        "depends": [],
        "env": env
        | {
            "CUE_RANGE": _required(element, "range"),
            "CUE_CHUNK": layer.get("chunk", "1"),
            "CUE_OS": any_one_of(systems),
            "CUE_LAYER_TYPE": element.get("type", "render").lower(),
            "CUE_SERVICES": literal(",".join(services)) or "default",
        },
    }


def _partition(element: Element | None) -> Fields | None:
    if element is None:
        return None
    keys = {"host": "host", "threads": "threads", "cores": "max_cores", "gpus": "max_gpus"}
    asked = {key: element.attrib[name] for name, key in keys.items() if name in element.attrib}
    if memory := element.get("memory"):
        asked["max_memory"] = f"{memory}K"
    return asked


def _end(element: Element, side: str, level: str) -> Fields:
    if level == "JOB":
        return {}
    if level.endswith("FRAME"):
        number, layer = split_frame_name(_required(element, f"{side}frame"))
        return {"layer": cue_name(layer), "frame": number}
    return {"layer": cue_name(_required(element, f"{side}layer"))}


def _name(name: str, noun: str) -> str:
    if not NAME.fullmatch(name):
        raise ValidationError(
            f"The {noun} name {name[:80]!r} needs three or more letters, digits, dots or "
            "underscores, and nothing else."
        )
    return cue_name(name)


def _env(element: Element) -> dict[str, str]:
    """RQD expands nothing. A `$PATH` in PATH is left to the host, as its author must have meant."""
    env = {key.get("name", ""): key.text or "" for key in element.findall("env/key")}
    return {name: value if name == "PATH" else literal(value) for name, value in env.items()}


def _copied(element: Element, keys: dict[str, str]) -> Fields:
    return {key: text for tag, key in keys.items() if (text := _text(element, tag))}


def _text(element: Element, tag: str) -> str:
    return element.findtext(tag, "").strip()


def _texts(element: Element, path: str) -> list[str]:
    return [text for found in element.findall(path) if (text := (found.text or "").strip())]


def _required(element: Element, tag: str) -> str:
    if text := _text(element, tag):
        return text
    name = f" {element.get('name')!r}" if element.get("name") else ""
    raise ValidationError(f"The <{element.tag}>{name} needs a <{tag}>.")
