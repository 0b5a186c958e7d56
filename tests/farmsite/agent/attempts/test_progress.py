import pytest
from rest_framework.exceptions import ValidationError

from farmsite.agent.attempts import progress
from farmsite.agent.attempts.progress import ProgressMeter
from layers.jobfile.serializers import LayerSerializer
from sessions.agents.messages import Batch
from sessions.common.values.fields import validated
from tests.support.ledger import layer_document

OLD = "Fra:{} Mem:10.36M (Peak 10.47M) | Time:00:00.06 | "
CYCLES = OLD + "Remaining:00:00.12 | Mem:0.90M, Peak:0.90M | Scene, ViewLayer | "


def percent(log, pattern="", frames=()):
    meter = ProgressMeter()
    meter.feed(log.encode())
    meter.read(pattern, frames)
    return meter.percent


@pytest.mark.parametrize(
    ("line", "alone", "in_chunk"),
    [
        (CYCLES.format(3) + "Sample 10/40", 25, 31.2),
        (CYCLES.format(-1) + "Rendered 1/4 Tiles, Sample 20/40", 37.5, 9.4),
        (CYCLES.format(7) + "Rendered 1/4 Tiles, Sample 40/40", None, None),
        (OLD.format(5) + "Rendering 32 / 64 samples", 50, 62.5),
        ("00:01.203  render           | Fra: 3 | Mem: 1M | Sample 10/40", 25, 31.2),
        ("00:01.203  render           | Fra: 5 | Rendering 32 / 64 samples", 50, 62.5),
        (CYCLES.format(3) + "Updating Images 3/4", None, None),
        ("Sample 1/2", None, None),
    ],
)
def test_blender_needs_no_pattern(line, alone, in_chunk):
    assert percent(f"{line}\n") == alone
    assert percent(f"{line}\n", frames=[-1, 3, 5, 7]) == in_chunk


@pytest.mark.parametrize(
    ("pattern", "log", "expected"),
    [
        (r"^([\d.]+)%", "10%\r\x1b[1m42.5%\x1b[0m\r", 42.5),
        (r"(\d+) of (\d+)", "1 of 8\n2 of 8\n3 of 0\n", 25),
        (r"(?P<total>\d+) tiles, (?P<done>\d+) done", "10 tiles, 1 done\n", 10),
        (r"f(?P<frame>\d+) (\d+)%", "f2 50%\n", 75),
        (r"(\S+)%", "5%\nnan%\nsome%\n", 5),
        (r"(\d+)%", "900%\n", 100),
        (r"(\d+)/(\d+)", "1/40\n2/4", 2.5),
    ],
)
def test_the_latest_whole_line_that_makes_sense_counts(pattern, log, expected):
    assert percent(log, pattern, frames=[1, 2]) == expected


def test_a_slow_pattern_is_dropped(monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_PER_SCAN", 0.05)
    meter = ProgressMeter()
    meter.feed(b"a" * 60 + b"!\n")
    meter.read(r"^(a|aa)+$", ())
    assert "too slow" in meter.trouble


@pytest.mark.parametrize("pattern", [r"\d+%", "(a)(b)(c)", r"(?P<frame>\d+)", "(", "(a{999}){999}"])
def test_a_useless_pattern_is_refused(pattern):
    with pytest.raises(ValidationError, match="progress_pattern"):
        validated(LayerSerializer, layer_document(progress_pattern=pattern))


def test_a_bad_figure_harms_no_other():
    uuid, batch = "00000000-0000-0000-0000-000000000001", Batch()
    batch.add({"progress": [{"uuid": uuid, "percent": "half"}, {"uuid": uuid, "percent": 250}]})
    assert (batch.progress, len(batch.problems)) == ({uuid: 100}, 1)
