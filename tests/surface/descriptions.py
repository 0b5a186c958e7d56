"""The public surface as text, by the committed file that must hold it."""

import inspect
import io
import re
from pathlib import Path

from django.core.management import call_command
from typer.main import get_command

from farmsite import client
from farmsite.cli import build_app
from farmsite.client.connection import Connection
from tests.surface import job_file

ROOT = Path(__file__).parents[2]


def openapi():
    document = io.StringIO()
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=document)
    return document.getvalue()


def commands(command=None, name="farm"):
    """Each command and group, by the words that call it."""
    command = command or get_command(build_app())
    yield name, command
    for word, inner in sorted(getattr(command, "commands", {}).items()):
        yield from commands(inner, f"{name} {word}")


def command_line():
    for name, command in commands():
        yield name
        for parameter in command.params:
            yield f"    {_parameter(parameter)}"


def _parameter(parameter):
    if parameter.param_type_name == "argument":
        text = parameter.name.upper() + ("..." if parameter.nargs < 0 else "")
    else:
        text = ", ".join(parameter.opts + parameter.secondary_opts)
        text += "" if parameter.is_flag else " VALUE..." if parameter.multiple else " VALUE"
    if parameter.required:
        return f"{text} (required)"
    return f"{text} = {parameter.default}" if parameter.default else text


def python_client():
    for name in client.__all__:
        value = getattr(client, name)
        if inspect.isfunction(value):
            yield f"{name}{_signature(value)}"
        elif inspect.isclass(value):
            base, members = value.__base__, vars(value)
            if base is Connection:  # Its methods are public, and its name is not.
                base, members = base.__base__, {**vars(base), **members}
            yield f"class {name}({base.__name__})"
            for member, method in members.items():
                if inspect.isfunction(method) and not re.match("_[a-z]", member):
                    yield f"    {member}{_signature(method)}"
        else:
            yield name


def _signature(function):
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])


def settings():
    """The variables that the farm reads. The sample shot reads those that a frame is given."""
    package = ROOT / "farmsite"
    sources = [path for path in package.rglob("*.py") if package / "demo" not in path.parents]
    read = re.compile(r'(?:environment\.\w+|environ\.get|getenv)\(\s*"(FARM_\w+)"')
    return sorted({name for path in sources for name in read.findall(path.read_text("utf-8"))})


def _lines(describe):
    return lambda: "".join(f"{line}\n" for line in describe())


DESCRIPTIONS = {
    "docs/openapi.yaml": openapi,
    job_file.PAGE: job_file.job_file_page,
    "tests/surface/cli.txt": _lines(command_line),
    "tests/surface/client.txt": _lines(python_client),
    "tests/surface/settings.txt": _lines(settings),
}
