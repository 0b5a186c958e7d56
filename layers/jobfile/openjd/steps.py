"""A step as its layer keeps it, and its tasks by frame number. The server and hosts both read it.

It is kept as JSON text, since a job file's reader would turn a template's numbers into text.
"""

import base64
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from layers.jobfile.ranges import MAX_FRAME_NUMBER, MAX_FRAMES, TOO_MANY_FRAMES

MOST_PACKED_BYTES = 96 * 1024  # It reaches its worker in variables.


class Travelling(TypedDict):
    root: str  # The folder on the submitter's machine that the job's tree stands for.
    folders: list[str]  # Below it, with slashes: those that are mapped into the tree.
    outputs: list[str]  # Files and folders.
    made: list[str]  # The folders that must be there for those.


class StepSource(TypedDict):
    template: dict[str, Any]
    environments: list[dict[str, Any]]
    values: dict[str, Any]
    travelling: NotRequired[Travelling]


@contextmanager
def as_value_error() -> Iterator[None]:
    """The library trips over some malformed templates, and does not only refuse them."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError) as error:
        raise ValueError(f"The template cannot be read: {error!r}.") from None


def decode(template: Mapping[str, Any], *, is_environment: bool = False) -> Any:
    from openjd import model
    from openjd.model.v2023_09 import ExtensionName

    read = model.decode_environment_template if is_environment else model.decode_job_template
    with as_value_error():
        extensions = [name.value for name in ExtensionName]
        return read(template=dict(template), supported_extensions=extensions)


class Description:
    """A template with its values filled in. Raises ValueError."""

    def __init__(self, source: StepSource) -> None:
        from openjd import model

        template = decode(source["template"])
        self.environments = [decode(each, is_environment=True) for each in source["environments"]]
        with as_value_error():
            # Paths are already absolute, though perhaps for another platform than this one.
            self.values = model.preprocess_job_parameters(
                job_template=template,
                job_parameter_values=source["values"],
                job_template_dir=Path(),
                current_working_dir=Path(),
                allow_job_template_dir_walk_up=True,
                environment_templates=self.environments,
            )
            created = model.create_job_with_symbol_tables(
                job_template=template,
                job_parameter_values=self.values,
                environment_templates=self.environments,
            )
        self.job: Any = created.job
        self.symbols = created.step_symbol_tables


class Tasks:
    """A step's tasks. With one INT parameter, its values number them; otherwise 1, 2, 3..."""

    def __init__(self, step: Any) -> None:
        from openjd.model import StepParameterSpaceIterator

        space = step.parameterSpace
        self._parameters = space.taskParameterDefinitions if space else {}
        with as_value_error():
            longest = max((len(each.range) for each in self._parameters.values()), default=0)
            if longest > MAX_FRAMES:
                raise ValueError(TOO_MANY_FRAMES)
            # A frame is fixed at submission, so chunks keep their default size.
            sizes = [
                each.chunks.defaultTaskCount for each in self._parameters.values() if each.chunks
            ]
            self._space = StepParameterSpaceIterator(
                space=space, chunks_task_count_override=int(sizes[0]) if sizes else None
            )
            self.count = len(self._space)
        if self.count > MAX_FRAMES:
            raise ValueError(TOO_MANY_FRAMES)
        self.weight = max(self.count, longest)  # Making chunks lists each value of their range.

    @cached_property
    def _numbering(self) -> str | None:
        """The name of the parameter whose values are the frame numbers."""
        if len(self._parameters) != 1:
            return None
        [(name, parameter)] = self._parameters.items()
        if parameter.type.value != "INT":
            return None
        values = parameter.range
        is_list = isinstance(values, list)
        numbers = list(map(int, values)) if is_list else [values.start, values.end]
        if is_list and len(set(numbers)) < len(numbers):
            return None
        return name if max(map(abs, numbers)) <= MAX_FRAME_NUMBER else None

    def numbers(self) -> Sequence[int]:
        if self._numbering:
            return list(map(int, self._parameters[self._numbering].range))
        return range(1, self.count + 1)

    def of_frame(self, number: int) -> dict[str, Any]:
        """Its `ParameterValue`s by name. Raises LookupError."""
        from openjd.model import ParameterValue, ParameterValueType

        if self._numbering:
            return {self._numbering: ParameterValue(type=ParameterValueType.INT, value=str(number))}
        if not 1 <= number <= self.count:
            raise LookupError(f"The step has no task {number}: its tasks are 1 to {self.count}.")
        return self._space[number - 1]


class OpenJDStep:
    """From the layer key `openjd`. Raises ValueError."""

    def __init__(self, text: str) -> None:
        with as_value_error():
            self.source: StepSource = json.loads(text)
            self.description = Description(self.source)
            [self.step] = self.description.job.steps
        self.tasks = Tasks(self.step)


read_step = lru_cache(maxsize=16)(OpenJDStep)


@lru_cache(maxsize=64)
def pack(text: str) -> str:
    return base64.b64encode(zlib.compress(text.encode())).decode()


def unpack(packed: str) -> str:
    return zlib.decompress(base64.b64decode(packed)).decode()
