from hypothesis import given, settings
from hypothesis import strategies as st

from farmsite.client import Job, literal
from layers.jobfile.ranges import parse_range
from layers.jobfile.tokens import expand

PIECES = ["{", "}", "{frame}", "{end:04}", "{frames}", "frame", "${frame}", "$", "a"]


@settings(derandomize=True)
@given(st.lists(st.integers(-9, 9), min_size=1, unique=True))
def test_the_server_reads_frames_as_they_were_given(frames):
    job = Job("shot")
    job.add_layer("render", "true", frames=iter(frames))
    assert parse_range(job["layers"][0]["frames"]) == frames


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_literal_text_comes_through_a_command_unchanged(text):
    assert expand(literal(text), [7]) == text
