"""Turns a template and its values into a job file, with a layer for each step."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from rest_framework.exceptions import ValidationError
from rest_framework.fields import CharField

from layers.jobfile import ranges
from layers.jobfile.openjd import NOT_INSTALLED, TEMPLATE_KEYS, hosts, is_installed, paths
from layers.jobfile.openjd.steps import (
    MOST_PACKED_BYTES,
    Description,
    StepSource,
    Tasks,
    Travelling,
    decode,
    pack,
    read_step,
)
from layers.jobfile.tokens import quote

OWN_KEYS = ("values", "environments", "assetReferences")
PROGRESS = r"(?m)^openjd_progress: +([0-9.]+)"
MOST_BYTES = 10 * 2**20  # Of all its steps, as they are stored.
MOST_STEPS = 2000
MOST_ENVIRONMENTS = 100
LONGEST_ERROR = 4000


@contextmanager
def reported_under(key: str) -> Iterator[None]:
    if not is_installed():
        raise ValidationError({"specificationVersion": [NOT_INSTALLED]}, "not_installed")
    try:
        yield
    except ValueError as error:
        text = str(error)[:LONGEST_ERROR].encode(errors="backslashreplace").decode()
        raise ValidationError({key: [text]}) from None


def template_in(document: Mapping[str, Any]) -> dict[str, Any]:
    template = {key: document[key] for key in TEMPLATE_KEYS if key in document}
    if str(template.get("specificationVersion")).startswith("environment"):
        raise ValueError("This is an environment template. Give it beside a job's: --environment.")
    if isinstance(steps := template.get("steps"), list) and len(steps) > MOST_STEPS:
        raise ValueError(f"A job has at most {MOST_STEPS:,} steps.")
    return template


def job_document(document: Mapping[str, Any]) -> dict[str, Any]:
    """Beside a template's own keys, `document` may have `OWN_KEYS` and any setting of a job."""
    job = {key: value for key, value in document.items() if key not in TEMPLATE_KEYS + OWN_KEYS}
    workdir = str(job.get("workdir") or "")
    if "layers" in job:
        raise ValidationError({"layers": ["An Open Job Description template has steps instead."]})
    with reported_under("template"):
        template = template_in(document)
        decode(template)
    with reported_under("environments"):
        environments = _environments(document.get("environments") or [])
    with reported_under("values"):
        values = paths.absolute_values(document, workdir, workdir)
        source = StepSource(template=template, environments=environments, values=_as_text(values))
        description = Description(source)
    with reported_under("assetReferences"):
        references = paths.references(document, values, workdir)
        if job.get("inputs") is not None:
            source["travelling"] = _travelling(references, workdir)
        elif document.get("assetReferences"):
            raise ValueError("Its files travel, so upload them as inputs. `farm submit` does that.")
    with reported_under("steps"):
        return job | {"name": str(description.job.name), "layers": _layers(source, description)}


def _environments(listed: Any) -> list[dict[str, Any]]:
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        raise ValueError("Write a list of environment templates.")
    if len(listed) > MOST_ENVIRONMENTS:
        raise ValueError(f"A job has at most {MOST_ENVIRONMENTS} environment templates.")
    for each in listed:
        decode(each, is_environment=True)
    return listed


def _as_text(values: Mapping[str, Any]) -> dict[str, str]:
    """As a command line gives them. The library would pass Python's spelling of None or True."""
    texts = {}
    for name, value in values.items():
        if (
            value is None
            or isinstance(value, dict)
            or "\0" in (value if type(value) is str else "")
        ):
            raise ValueError(f"The value of {name} must be text, a number or a list.")
        texts[name] = value if isinstance(value, str) else json.dumps(value)
    return texts


def _travelling(references: paths.References, workdir: str) -> Travelling:
    def below(path: str) -> Any:
        with suppress(ValueError):
            inside = paths.pure(path).relative_to(paths.pure(workdir))
            if ".." not in inside.parts:
                return inside
        raise ValueError(f"{path} cannot travel, since it is outside the workdir {workdir!r}.")

    outputs = {below(path) for path in references.output_folders + references.output_files}
    folders = {below(path) for path in references.folders + references.output_folders}
    folders |= {below(path).parent for path in references.files + references.output_files}
    if paths.pure(workdir).is_absolute() and not references.files + references.folders:
        folders.add(below(workdir))
    if any(not path.parts for path in outputs):
        raise ValueError(f"The output {workdir} is the workdir. Make that a folder above it.")
    made = {below(path) for path in references.output_folders}
    made |= {below(path).parent for path in references.output_files}

    def outermost(some: set[Any]) -> list[str]:
        return sorted(path.as_posix() for path in some if some.isdisjoint(path.parents))

    return {
        "root": workdir,
        "folders": outermost(folders),
        "outputs": outermost(outputs),
        "made": sorted(path.as_posix() for path in made),
    }


def _layers(source: StepSource, description: Description) -> list[dict[str, Any]]:
    layers, task_count, size = [], 0, 0
    job, outer = description.job, [each.environment for each in description.environments]
    for written, step in zip(source["template"]["steps"], job.steps, strict=True):
        _refuse_two_wrappers([*outer, *(job.jobEnvironments or ()), *(step.stepEnvironments or ())])
        tasks = Tasks(step)
        if (task_count := task_count + tasks.weight) > ranges.MAX_FRAMES:
            raise ValueError(ranges.TOO_MANY_FRAMES)
        alone = {key: value for key, value in written.items() if key != "dependencies"}
        text = json.dumps({**source, "template": source["template"] | {"steps": [alone]}})
        if (size := size + len(text)) > MOST_BYTES:
            raise ValueError("Its steps, each with the job's environments, come to over 10 MB.")
        outputs = source["travelling"]["outputs"] if "travelling" in source else []
        layers.append(
            {
                "name": str(step.name),
                "openjd": text,
                "command": command_of(str(step.name)),
                "worker": True,
                "frames": ranges.format_range(tasks.numbers()).replace(",", ", "),
                "depends": [str(each.dependsOn) for each in step.dependencies or ()],
                "progress_pattern": PROGRESS,
                "outputs": list(map(quote, outputs)),
                "output_check": "off",  # A task need not write in each of the job's folders.
                "verbatim": True,
                **hosts.layer_settings(step),
            }
        )
    return layers


def _refuse_two_wrappers(environments: list[Any]) -> None:
    names = [
        each.name for each in environments if each.script and each.script.actions.onWrapTaskRun
    ]
    if len(names) > 1:
        raise ValueError(f"Only one environment may wrap actions, and {' and '.join(names)} do.")


def command_of(step_name: str) -> list[str]:
    """What the layer shows as its command. The agent starts a session in its place."""
    return ["openjd", "run", "--step", quote(step_name)]


def step_errors(layer: Mapping[str, Any]) -> dict[str, list[str]]:
    """What a layer that is a step cannot have."""
    if not layer.get("openjd"):
        return {}
    if layer["command"] != command_of(layer["name"]) or not layer["worker"]:
        return {"command": ["A step runs what its template says. Change that, and submit again."]}
    if is_installed():
        frames = layer["frames"]
        frames = ranges.parse_range(frames) if isinstance(frames, str) else frames
        try:
            for number in (min(frames), max(frames)):
                read_step(layer["openjd"]).tasks.of_frame(number)
        except LookupError as error:
            return {"frames": [str(error)]}
    return {}


def task_parameters(text: str, number: int) -> dict[str, str] | None:
    """Those of a frame, from its layer's `openjd`."""
    if text and is_installed():
        with suppress(ValueError, LookupError):
            task = read_step(text).tasks.of_frame(number)
            return {name: str(each.value) for name, each in task.items()}
    return None


class StepField(CharField):
    def to_internal_value(self, data: Any) -> str:
        text = super().to_internal_value(data)
        if not is_installed():
            raise ValidationError(NOT_INSTALLED, "not_installed")
        if len(pack(text)) > MOST_PACKED_BYTES:
            raise ValidationError(
                f"A step, with its environments and values, may compress to "
                f"{MOST_PACKED_BYTES // 1024} kB at most. Move large embeddedFiles into files."
            )
        try:
            weight = read_step(text).tasks.weight
        except ValueError as error:
            raise ValidationError(str(error)[:LONGEST_ERROR]) from None
        job = self.context.get("job", {})
        job["tasks"] = job.get("tasks", 0) + weight
        if job["tasks"] > ranges.MAX_FRAMES:
            raise ValidationError(ranges.TOO_MANY_FRAMES)
        return text
