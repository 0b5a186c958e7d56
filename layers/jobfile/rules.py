"""The rules between a job's or a layer's settings, given as validated values by job-file key."""

from collections.abc import Iterator, Mapping
from typing import Any

from rest_framework.exceptions import ValidationError

from layers.jobfile import CUE_MARK, mistakes
from layers.jobfile.chunks import find_misfit, frame_taker
from layers.jobfile.openjd.jobs import step_errors
from layers.jobfile.ranges import format_range
from layers.jobfile.tokens import Command, tokens_in, values_used
from sessions.models.demands import ALL_CORES

Settings = Mapping[str, Any]

WAY_THROUGH = "If it is meant as typed, set verbatim: true."


class LayerError(ValidationError):
    """A problem with one key of one layer, found after the job file was read."""

    def __init__(self, layer: str, key: str, problem: str, code: str | None = None) -> None:
        super().__init__({key: f"Layer {layer!r}: {problem}"}, code)
        self.layer, self.key, self.problem = layer, key, problem


def check_layer_settings(layer: Settings) -> None:
    """A rule whose keys are absent is skipped. With `chunks`, the command must suit each."""
    errors = {}
    for resource, scale in [("cores", 1000), ("gpus", 1)]:
        least, most = layer.get(f"min_{resource}"), layer.get(f"max_{resource}")
        if least is None or most is None:
            continue
        if least == ALL_CORES:
            errors["max_cores"] = ["With min_cores: all a frame takes every core. Drop max_cores."]
        elif least > most:
            errors[f"max_{resource}"] = [
                f"min_{resource} ({least / scale:g}) is above max_{resource} ({most / scale:g})."
            ]
    errors |= _slot_errors(layer) | step_errors(layer)
    command = frame_taker(layer)
    only_frame = tokens_in(command) == {"frame"} and not values_used(command) & {"end", "frames"}
    if only_frame and layer.get("chunk", 1) > 1:
        errors["command"] = list(mistakes.in_chunking(command, layer["chunk"]))
    elif misfit := find_misfit(layer.get("chunks", []), command):
        errors["command"] = [
            f"Counting up to {{end}} would not run exactly the chunk "
            f"{format_range(misfit)[:80]}. Use {{frames}}."
        ]
    if errors:
        raise ValidationError(errors)


def _slot_errors(layer: Settings) -> dict[str, list[str]]:
    errors = {}
    for key in _run_once(layer):
        if tokens := tokens_in(layer[key]):
            errors[key] = [f"{_no_frame(key)} Remove {{{min(tokens)}}}."]
    return errors


def _run_once(layer: Settings) -> list[str]:
    """The keys of its commands that run once for a whole slot."""
    keys = ["command"] if layer.get("worker") else []
    return [key for key in (*keys, "setup", "teardown") if layer.get(key)]


def _no_frame(key: str) -> str:
    if key == "command":
        return "A worker starts once for many frames, and reads START END STEP from its input."
    return f"{key} runs once for many frames, so it has no frame of its own."


def refuse_mistakes(settings: Settings, job_env: Settings, before: Settings | None = None) -> None:
    """Refuse each key's first mistake. Those that were there `before` a change may stay."""
    accepted = set(_mistakes(before, job_env)) if before else set()
    errors: dict[str, list[str]] = {}
    for key, sentence in _mistakes(settings, job_env):
        if (key, sentence) not in accepted:
            errors.setdefault(key, [f"{sentence} {WAY_THROUGH}"])
    if errors:
        raise ValidationError(errors, "misread")


def looks_pasted(settings: Settings, job_env: Settings) -> bool:
    """Whether they pass only with `verbatim`."""
    return any(_mistakes(settings, job_env))


def _frame_variables(key: str, command: Command) -> Iterator[str]:
    for name in () if "FARM_CHUNK_ENV" in str(command) else sorted(values_used(command)):
        yield f"{_no_frame(key)} FARM_{name.upper()} is not set for it."


def _mistakes(settings: Settings, job_env: Settings) -> Iterator[tuple[str, str]]:
    env = {**job_env, **settings.get("env", {})}
    if str(env.get(CUE_MARK)) == "1":  # Written for OpenCue, whose tokens and chunks are served.
        return
    command, shell = settings.get("command", ""), settings.get("shell")
    outputs = [] if settings.get("output_check") == "off" else settings.get("outputs", [])
    for key, sentences in [
        ("command", mistakes.in_command(command, env, shell)),
        ("command", mistakes.in_chunking(frame_taker(settings), settings.get("chunk", 1))),
        ("setup", mistakes.in_command(settings.get("setup") or "", env, shell)),
        ("teardown", mistakes.in_command(settings.get("teardown") or "", env, shell)),
        *((key, _frame_variables(key, settings[key])) for key in _run_once(settings)),
        ("driver", mistakes.in_command(settings.get("driver") or "", env, shell)),
        ("env", mistakes.in_env(settings.get("env", {}))),
        ("command", mistakes.in_variables_used(command, env)),
        ("workdir", mistakes.in_workdir(settings.get("workdir", ""))),
        *(("outputs", mistakes.in_output(path)) for path in outputs),
    ]:
        yield from ((key, sentence) for sentence in sentences)
