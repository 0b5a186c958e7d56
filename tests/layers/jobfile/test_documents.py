import json

import pytest
from rest_framework.exceptions import ValidationError

from layers.jobfile.document import DocumentError, load_document
from layers.jobfile.rules import check_layer_settings
from layers.jobfile.serializers import (
    JobFileSerializer,
    LayerSettingsSerializer,
)
from sessions.common.values.units import format_duration, format_size, parse_duration, parse_size

JOB = """\
name: café 🎬
layers:
  - &base
    name: no
    command: [render, 0010, "{frame}"]
    frames: 0010-0012
    min_cores: 0.5
    max_cores: ~
    min_memory: 4 GB
    output_check: off
  - <<: *base
    name: comp
    depends: no
"""
ALIAS_BOMB = "a0: &a0 x\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]\n" for n in range(12)
)


@pytest.mark.parametrize(
    "data",
    [
        JOB.encode(),
        JOB.replace("\n", "\r\n").encode("utf-8-sig"),
        JOB.encode("utf-16"),
        json.dumps(load_document(JOB.encode()), indent="\t").encode(),
    ],
    ids=["plain", "windows", "utf-16", "json"],
)
def test_a_file_reads_as_meant(data):
    serializer = JobFileSerializer(data=load_document(data))
    assert serializer.is_valid(), serializer.errors
    job = serializer.validated_data
    first, second = job["layers"]
    assert (job["name"], job["max_retries"], first["name"]) == ("café 🎬", 2, "no")
    assert first["command"] == ["render", "0010", "{frame}"]
    assert (first["frames"], first["chunks"]) == ("10-12", [[10], [11], [12]])
    assert (first["min_cores"], first["max_cores"], first["min_memory"]) == (500, None, 4 * 2**30)
    depends = [{"type": "whole", "when": "done", "layer": "no"}]
    assert second == first | {"name": "comp", "depends": depends}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"# nothing", "empty"),
        (b"- a", "mapping"),
        (b"name: a\nname: b", "Line 2.*twice"),
        (b'{"name": "a",\n"name": "b"}', "Line 2.*twice"),
        (b"name: a\n---\nname: b", "Line 3.*second document"),
        (b"layers:\n\t- a", "Line 2.*tabs"),
        (b"```yaml\nname: a\n```", "Remove the ```"),
        ("name:\xa0a\npool: b".encode(), "Line 1 holds a no-break space"),
        (b'{\n // why\n "name": "a"}', "Line 2 starts with //"),
        (b"a: b\nname: caf\xe9", "Line 2.*UTF-8"),
        (b"[" * 100_000, "nest"),
        (ALIAS_BOMB.encode(), "aliases"),
        (b" " * (10 * 2**20 + 1), "10 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_says_why(data, cause):
    with pytest.raises(DocumentError, match=cause):
        load_document(data)


def errors_of(*layers, **job):
    layers = [{"name": "beauty", "command": "true", **layer} for layer in layers]
    serializer = JobFileSerializer(data={"name": "job", "layers": layers, **job})
    assert not serializer.is_valid()
    return serializer.errors


@pytest.mark.parametrize(
    ("layer", "field", "cause"),
    [
        ({"frmes": "1"}, "frmes", 'Did you mean "frames"'),
        ({"memory": "4G"}, "memory", 'Did you mean "min_memory"'),
        ({"min_memory": 4096}, "min_memory", "no unit"),
        ({"min_cores": "nan"}, "min_cores", "must be from"),
        ({"min_cores": 4, "max_cores": 2}, "max_cores", "is above"),
        ({"timeout": "1:30"}, "timeout", "not a duration"),
        ({"chunk": 2, "command": "r {frame}"}, "command", "skip"),
        ({"command": ["r", {"frame": ""}]}, "command", "quote"),
        ({"command": "a\0"}, "command", "U+0000"),
        ({"command": "é" * 40_000}, "command", "64 kB"),
        ({"env": {"A": "\ud800"}}, "env", "U+D800"),
        ({"tags": ["a|"]}, "tags", "each side"),
        ({"log_rules": [{"pattern": "("}]}, "log_rules", "Not a regular expression"),
        ({"log_rules": [{"pattern": "(a{9999}){9999}"}]}, "log_rules", "too large"),
        ({"depends": [{"job": 1, "frame": 2}]}, "depends", "Name the layer"),
    ],
)
def test_an_error_names_the_layer_the_field_and_the_cause(layer, field, cause):
    message = str(errors_of(layer)["layers"][0][field])
    assert "beauty" in message
    assert cause in message


def test_rules_across_a_job():
    assert "each needs its own" in str(errors_of({}, {}))
    assert "2,000 layers" in str(errors_of(*[{}] * 2001))
    assert "1,000,000" in str(errors_of(*[{"frames": "1-1000000"}] * 2000))
    assert "not printable" in str(errors_of({}, name="a\x1b[2J")["name"])
    assert "finite" in str(errors_of({}, metadata={"a": [float("inf")]})["metadata"])


def test_a_patch_fills_no_defaults_but_those_of_a_rule():
    patch = LayerSettingsSerializer(data={"log_rules": [{"pattern": "x"}]}, partial=True)
    assert patch.is_valid()
    rule = {"pattern": "x", "action": "fail", "reason": "The log matched x", "delay": 60}
    assert patch.validated_data == {"log_rules": [rule]}


def test_a_new_command_must_suit_the_chunks_already_made():
    with pytest.raises(ValidationError, match="4,99"):
        check_layer_settings({"command": "{start} {end}", "chunks": [[1, 2], [4, 99]]})


def test_units():
    assert {parse_size(size) for size in ["4G", "4 GB", "4gib", "4096M", 2**32]} == {2**32}
    assert {parse_duration(time) for time in ["1h30m", "1h 30 min", "1.5h", 5400]} == {5400}
    assert (format_size(64 * 2**30), format_duration(5400)) == ("64 GB", "1h 30m")
