"""Which layers are alike, and how closely."""

from types import SimpleNamespace as Row

import pytest

from layers.history.values import MATCHES
from layers.jobfile.likeness import likeness_of

SHOT = {"show": "ocean", "shot": "sh010"}
SNAPSHOT = "blender -b /p/.sh010.farmsite-{}.blend"
ARCHIVE = "pycuerun /cue/shot_{}-72aa-4a5c-9d3e-0123456789ab/outline.yaml -e #IFRAME#-render"


def keys(command, name="render", frames="1-9", env=None, gpus=0, openjd="", user=1, **job):
    job = Row(**{"show": "", "shot": "", "workdir": "", **job}, env={}, session=Row(user_id=user))
    layer = Row(name=name, command=command, range=frames, env=env or {}, openjd=openjd, job=job)
    layer.demand = Row(min_gpus=gpus)
    return likeness_of(layer)


def match(one, other):
    pairs = zip(MATCHES, one, other, strict=True)
    return next((name for name, ours, theirs in pairs if ours == theirs is not None), None)


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("kick -i sh010_v003.{frame}.ass", "kick -i sh010_v12.{frame}.ass", "command"),
        ("/opt/Nuke15.1v3/nuke -x v1/a.nk", "/opt/Nuke16.0v1/nuke -x v2/a.nk", "command"),
        ("render -F 1001-1100 a.nk", "render -F 1-50x2 a.nk", "command"),
        (SNAPSHOT.format("00ff00ff00ff00ff"), SNAPSHOT.format("a1b2c3d4e5f6a7b8"), "command"),
        (ARCHIVE.format("0a1b2c3d"), ARCHIVE.format("ffee9988"), "command"),
        ("husk /s/2026-01-02/a.usd", "husk /s/2026-11-30/a.usd", "command"),
        (["sh", "-c", "render a_v1.usd"], ["sh", "-c", "render a_v2.usd"], "command"),
        ("kick -i /s/sh010.1001.ass", "kick -i /s/sh020.1001.ass", "similar"),
        ("render --shot sh010", "render --shot sh020", "similar"),
        ("kick -i forest.ass", "kick -i city.ass", None),
        ("render --samples 16", "render --samples 4096", None),
        ("render --size=1920x1080", "render --size=960x540", None),
        ("sleep 0.5", "sleep 9.5", None),
        ("fill 1.5GB", "fill 8.5GB", None),
        ("python -c \"b'x'*100000000\"", "python -c \"b'x'*900000000\"", None),
        ("python -c 'time.sleep(1)'", "python -c 'time.sleep(100)'", None),
    ],
)
def test_commands(one, other, expected):
    assert match(keys(one), keys(other)) == expected


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("blender -b layout.blend", "/opt/blender -b lighting.blend -t 4", "shot"),
        ("python -u sim.py --steps 10", "python -u sim.py --steps 20", "shot"),
        ("blender -b a.blend", "nuke -x a.nk", None),
        ("studio-run nuke -x a", "studio-run kick -i a", None),
        ("python sim.py", "python encode.py", None),
        ("python3.11 -m sim", "python3.11 -m encode", None),
        (["/bin/sh", "-c", "make sim"], ["/bin/sh", "-c", "ffmpeg -i a"], None),
        (["cmd.exe", "/c", "sim"], ["cmd.exe", "/c", "encode"], None),
        ("rez env -q tools -- sim", "rez env -q tools -- encode", None),
    ],
)
def test_commands_for_one_layer_of_one_shot(one, other, expected):
    assert match(keys(one, **SHOT), keys(other, **SHOT)) == expected


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ({}, {"user": 2, "frames": "5"}, "command"),
        ({"env": {"CUE_JOB": "a"}}, {"env": {"CUE_JOB": "b"}, "user": 2}, "command"),
        ({"name": "beauty_v1"}, {"name": "beauty_v2"}, "command"),
        (SHOT, SHOT | {"shot": "sh020"}, "similar"),
        ({"workdir": "/s/sh010"}, {"workdir": "/s/sh020"}, "similar"),
        ({"workdir": "/s/forest"}, {"workdir": "/s/city"}, None),
        ({"name": "beauty"}, {"name": "shadow"}, None),
        (SHOT, SHOT | {"show": "desert"}, None),
        (SHOT, SHOT | {"gpus": 1}, None),
        ({"env": {"SAMPLES": "16"}}, {"env": {"SAMPLES": "512"}}, None),
        ({"env": {"KEY": "secret"}}, {"env": {"KEY": "secret"}, "user": 2}, None),
        (SHOT | {"openjd": '{"run": "sim"}'}, SHOT | {"openjd": '{"run": "encode"}'}, None),
        ({"name": "(driver)"}, {"name": "(driver)"}, None),
    ],
)
def test_what_surrounds_a_command(one, other, expected):
    assert match(keys("./render.sh", **one), keys("./render.sh", **other)) == expected


def test_a_range_is_the_size_of_a_layer_of_one_frame():
    assert match(keys("simulate 1-10", frames="1"), keys("simulate 1-900", frames="1")) is None
