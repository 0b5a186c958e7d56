"""Reports that a real agent sends only in a race, or by mistake."""

from contextlib import closing
from uuid import uuid4

import pytest

from tests.faults.scripted import ScriptedAgent, process, result
from tests.faults.watched import Watched


@pytest.fixture
def name():
    return f"scripted-{uuid4().hex[:8]}"


@pytest.fixture
def agent(farm, name):
    with closing(ScriptedAgent(farm, name)) as scripted:
        yield scripted


def test_a_heartbeat_that_crosses_a_launch_ends_nothing(farm, agent, name):
    job = Watched(farm, name, max_retries=0)
    [grant] = agent.launches(1)
    agent.be_heard()
    agent.claim(ended=[grant])  # Nor does one that comes before its result.
    agent.report(results=[result(grant)])
    assert job.finish() == "succeeded"
    assert job.history == [(name, "succeeded")]


def test_a_launch_that_was_applied_and_left_nothing_has_vanished_once(farm, agent, name):
    job = Watched(farm, name, max_retries=0)
    [grant] = agent.launches(1)
    other = Watched(farm, name)
    agent.claim(processes=[process(agent.launches(2)[1])])
    assert job.finish() == "failed"
    assert "was submitted" in job.attempts[0]["diagnostic"]
    assert "before first contact" in job.attempts[0]["diagnostic"]
    agent.report(started=[grant], results=[result(grant), result(grant, cause="vanished")])
    farm.wait_for(lambda: grant in agent.told("acknowledged"))
    farm.wait_for(lambda: not farm.sql("SELECT 1 FROM farm_sessions_report"))
    assert (job.history, other.history) == ([(name, "vanished")], [(name, None)])
    assert (len(job.events("vanished")), farm.host(name)["used_cores"]) == (1, 1)


def test_an_unknown_id_and_an_invalid_item_harm_no_other(farm, agent, name):
    job = Watched(farm, name, frames="1-3", max_retries=0)
    first, garbled, last = agent.launches(3)
    unknown = str(uuid4())
    nameless = {"uuid": 7}
    agent.report(
        logs=[nameless],
        results=[
            result(first),
            result(unknown),
            nameless,
            result(garbled, exit_code="?"),
            result(last),
        ],
    )
    assert job.finish() == "failed"
    states = [frame["state"] for frame in farm.list(f"frames/?job={job.id}")]
    assert states == ["succeeded", "dead", "succeeded"]
    agent.be_heard()
    assert agent.told("acknowledged") == [first, unknown, garbled, last]
    [event] = farm.list(f"events/?host={name}&kind=unknown_grant", user="wrangler")
    assert f"{unknown} as succeeded" in event["message"]
    assert len(farm.list(f"events/?host={name}&kind=bad_report")) == 3


def test_nonsense_about_one_process_costs_neither_it_nor_the_heartbeat(farm, agent, name):
    job = Watched(farm, name)
    [grant] = agent.launches(1)
    agent.claim(processes=[process(grant, memory=-1), "?"])
    agent.report(results=[result(grant)])
    assert job.finish() == "succeeded"
    assert job.history == [(name, "succeeded")]
