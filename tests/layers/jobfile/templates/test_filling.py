"""A value is text wherever it lands. Commands are run by real shells."""

import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rest_framework.exceptions import ValidationError

from farmsite.agent.runner.windows.variables import merge
from farmsite.client import find_inputs
from layers.jobfile.serializers import JobFileSerializer
from layers.jobfile.templates.filling import Template
from layers.jobfile.tokens import expand_command, expand_outputs
from sessions.common.errors import complaints
from sessions.common.values.fields import validated
from sessions.common.variables import expand
from sessions.paths.mapper import map_command
from sessions.paths.roots import Roots

AWKWARD = [
    *("", "a b", "it's", '"q"', "$(echo no)", "`echo no`", "$HOME", "${", "a;b|c&", "*", "~", "2"),
    *(
        "{frame}",
        "{{frame}}",
        "{param.v}",
        "{frmae}",
        "#IFRAME#",
        "$F4",
        "a\nb",
        "\\",
        "\u201cx\u201d",
    ),
]
# Each prints the value between < and >.
SCRIPTS = [
    "printf '<%s>' {param.v}",
    "printf %s '<{param.v}>'",
    'printf %s "<{param.v}>"',
    """printf %s "$(printf '<%s>' {param.v})\"""",
    """printf %s "$(printf %s "<{param.v}>")\"""",
    "# it's {param.v}\nprintf '<%s>' {param.v}",
    ": <<END\nit's\nEND\nprintf '<%s>' {param.v}",
    'a="<"; printf %s "$a{param.v}>"',
    "sh -c true; printf '<%s>' {param.v}>&1",
    "printf %s \\'\\\" >/dev/null; printf '<%s>' {param.v}",
]
SHELLS = [shell for shell in ("sh", "bash") if shutil.which(shell)]


def job_of(value, *, kind="text", job=(), **layer):
    layers = [{"name": "a", "command": "true", **layer}]
    document = {"name": "j", "params": {"v": {"type": kind}}, "values": {"v": value}, **dict(job)}
    return validated(JobFileSerializer, document | {"layers": layers})


def command_of(value, command, **keys):
    return expand_command(job_of(value, command=command, **keys)["layers"][0]["command"], [7])


def errors_of(make):
    with pytest.raises(ValidationError) as refusal:
        make()
    return {".".join(map(str, path)): text for path, text in complaints(refusal.value.detail)}


def printed(*words):
    return subprocess.run(words, capture_output=True, check=True).stdout.decode()


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_value_is_text_to_the_shell(script):
    for value in AWKWARD:
        command = command_of(value, f"{script}; printf {{frame}}")
        for shell in SHELLS:
            assert printed(shell, "-c", command) == f"<{value}>7", command


@settings(max_examples=100, deadline=None)
@given(st.sampled_from(SCRIPTS), st.text("'\"\\$`(){}#; \n*a=!", max_size=8))
def test_any_value_is_text_to_the_shell(script, value):
    assert printed("sh", "-c", command_of(value, script)) == f"<{value}>"


@pytest.mark.parametrize("value", AWKWARD)
def test_a_value_is_text_in_a_list_a_variable_and_an_output(value):
    assert command_of(value, ["echo", "{param.v}", "{frame}"]) == ["echo", value, "7"]
    assert printed(*command_of(value, ["sh", "-ec", "printf %s {param.v}"])) == value
    env = job_of(value, env={"V": "$A{param.v}"})["layers"][0]["env"]
    assert expand(env, {"A": "a", "HOME": "/h"}) == {"V": f"a{value}"}
    if "\n" not in value:
        outputs = job_of(value, outputs=["{frame}.{param.v}"])["layers"][0]["outputs"]
        assert expand_outputs(outputs, [7]) == [f"7.{value}"]


def test_a_value_is_no_variable_on_windows():
    env = job_of("%Path%;$PATH", env={"V": "{param.v}"})["layers"][0]["env"]
    assert merge({"PATH": "C:\\"}, env)["V"] == "%Path%;$PATH"


@pytest.mark.parametrize(
    "command",
    [
        "echo `echo {param.v}`",
        "echo ${X:-{param.v}}",
        "cat <<END\n{param.v}\nEND",
        "sh -c 'echo {param.v}'",
        "eval echo {param.v}",
        "echo $(({param.v} + 1))",
        'echo "$(case a in a) echo {param.v};; esac)"',
        ["cmd", "/c", "echo {param.v}"],
    ],
)
def test_where_quoting_would_not_hold_only_a_plain_word_is_taken(command):
    assert list(errors_of(lambda: command_of("a; b", command))) == ["values.v"]
    assert "12" in str(command_of("12", command))


@pytest.mark.parametrize(
    ("command", "value", "filled"),
    [
        ("tool {param.v}", "a&b", 'tool "a&b"'),
        ("tool {param.v}", "", 'tool ""'),
        ("tool {param.v}", "C:\\a b\\", 'tool "C:\\a b\\\\"'),
        ('tool "x {param.v}"', 'a"&b', 'tool "x a""&b"'),
        ("tool {param.v}", "%PATH%", 'tool "%FARM_PERCENT%PATH%FARM_PERCENT%"'),
        ("tool {param.v}>log", "2", 'tool "2">log'),
        ("tool C:\\a\\{param.v}", "b c", 'tool C:\\a\\\\"b c"'),
    ],
)
def test_a_value_is_quoted_for_cmd(command, value, filled):
    assert command_of(value, command, job={"shell": "cmd"}) == filled


@pytest.mark.parametrize(("command", "value"), [("a {param.v}", "a\nb"), ("a {param.v}|b", "%X%")])
def test_what_cmd_cannot_quote_is_refused(command, value):
    assert list(errors_of(lambda: command_of(value, command, shell="cmd"))) == ["values.v"]


@pytest.mark.parametrize(("word", "value"), [("{{param.v}e}", "fram"), ("{param.v}{frame}", "${")])
def test_a_value_never_makes_or_spoils_a_token(word, value):
    assert list(errors_of(lambda: command_of(value, ["echo", word]))) == ["values.v"]


def test_a_value_is_no_glob(tmp_path):
    for name in ("a*.png", "ab.png"):
        (tmp_path / name).touch()
    inputs = job_of("a*", job={"inputs": ["{param.v}.p*"]})["inputs"]
    assert list(find_inputs(tmp_path, inputs.patterns)) == ["a*.png"]


@pytest.mark.parametrize("command", ["r {param.v}", 'r "{param.v}"', "r -o '{param.v}'"])
def test_a_path_is_mapped(command):
    roots = Roots([{"windows": "P:\\", "macos": "", "linux": "/mnt/p"}], "linux")
    mapped = map_command(command_of("P:\\it's a\\b.exr", command, kind="path"), roots)
    assert (
        printed("sh", "-c", f'r() {{ for w; do :; done; echo "$w"; }}; {mapped}')
        == "/mnt/p/it's a/b.exr\n"
    )


def test_a_travelling_path_is_made_relative():
    for workdir, path in [("/w", "/w/s/a b"), ("P:\\w", "p:\\W\\s\\a b")]:
        job = {"inputs": ["{param.v}"], "workdir": workdir}
        assert command_of(path, ["r", "{param.v}"], kind="path", job=job) == ["r", "s/a b"]
    assert command_of("-rf", ["r", "{param.v}"], kind="path") == ["r", "./-rf"]


def test_each_wrong_value_is_named():
    params = {
        "shot": "",
        "last": {"type": "int"},
        "gain": {"type": "number", "max": "2"},
        "quality": {"choices": ["draft", "final"]},
    }
    values = {"last": "1.5", "gain": 3, "quality": "best", "shoot": "a"}
    assert errors_of(lambda: Template({"params": params, "values": values}, "sh")) == {
        "values.shoot": "The job has no parameter shoot. Did you mean shot?",
        "values.shot": "The parameter shot needs a value.",
        "values.last": "'1.5' is not a whole number, like 12.",
        "values.gain": "3 is above the most, 2.",
        "values.quality": "'best' is not one of: draft, final.",
    }


def test_the_authors_mistakes_are_named():
    for word in ("{param.w}", "{params.v}", "${param.v}", "{frmae} {param.v}"):
        assert list(errors_of(lambda word=word: command_of("a b", word))) == ["layers.0.command"]
    [error] = errors_of(lambda: job_of("x", frames="1-{param.v}")).values()
    assert error.endswith("It was filled in from: v.")
    wrong = {"params": {"v": {"type": "int", "default": "x"}}}
    assert list(errors_of(lambda: Template(wrong, "sh"))) == ["params.v.default"]


def test_widths_escapes_and_files_with_no_params():
    assert command_of("7", "v{param.v:03} {{param.v}}", kind="int") == "v007 {param.v}"
    plain = {"name": "{param.v}", "layers": [{"name": "a", "command": "true"}]}
    assert validated(JobFileSerializer, plain)["name"] == "{param.v}"
    refused = errors_of(lambda: validated(JobFileSerializer, plain | {"values": {"v": 1}}))
    assert list(refused) == ["values.v"]


def test_the_farms_templates_are_listed_over_several_pages(admin):
    text = "{name: t, layers: [{name: a, command: 'true'}]}"
    for name in ("zb", "za", "zc"):
        admin.call("post", "job-templates/", {"name": name, "text": text}, expect=201)
    names = [each["name"] for each in admin.read_all("job-templates/", page_size=2)]
    assert names[-3:] == ["za", "zb", "zc"]
