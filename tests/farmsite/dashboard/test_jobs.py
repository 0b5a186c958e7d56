from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.pages import assert_accessible


@pytest.fixture
def submit(farm):
    """Jobs of long frames, half a host wide, which are killed afterwards."""
    ids = []

    def submit(name, *more, command="sleep 600", frames="1-6", **settings):
        render = {"name": "render", "command": command, "frames": frames, "min_cores": 4}
        ids.append(farm.submit(render, *more, name=name, **settings)["id"])
        return ids[-1]

    yield submit
    for job_id in reversed(ids):
        farm.post(f"jobs/{job_id}/kill/")
    farm.wait_for(lambda: not any(farm.get(f"jobs/{key}/")["counts"]["running"] for key in ids))


def open_jobs(page):
    page.get_by_role("navigation", name="Pages", exact=True).get_by_role(
        "link", name="Jobs"
    ).click()


def test_task_2_will_dailies_land(farm, signed_in, submit):
    page, soon = signed_in, (datetime.now(UTC) + timedelta(minutes=5)).isoformat()
    waits = [{"layer": "render", "type": "frame_by_frame"}]
    comp = {"name": "comp", "command": "true", "frames": "1-6", "depends": waits}
    dailies = submit("dailies", comp, command="[ {frame} = 1 ] || sleep 600", deadline=soon)
    farm.wait_for(lambda: farm.get(f"jobs/{dailies}/")["counts"]["succeeded"] == 2)
    farm.sql(
        "UPDATE farm_sessions_grant SET run_time = 3600 WHERE ended_at IS NOT NULL AND demand_id ="
        " (SELECT id FROM layers_layer WHERE job_id = %s AND name = 'render')",
        [dailies],
    )
    submit("rival", frames="1", priority=60, paused=True)
    open_jobs(page)
    row = page.locator(f"#job-{dailies}")
    expect(row).to_contain_text("Waits for render")
    expect(row.locator(".finish")).to_contain_text("core-hours left")
    expect(row.locator(".due")).to_contain_text("late by")
    estimate = farm.get(f"jobs/{dailies}/estimate/")
    assert estimate["earliest"] < estimate["finish"] < estimate["latest"]
    expect(row.locator(".finish")).to_contain_text("±")
    assert estimate["core_hours_left"] == pytest.approx(20, rel=0.05)
    assert_accessible(page)
    row.get_by_role("link", name="To top").click()
    page.get_by_role("button", name="Move to top", exact=True).click()
    expect(page.locator("#priority")).to_contain_text("back to 50")
    assert farm.get(f"jobs/{dailies}/")["priority"] > 60
    page.goto(f"{farm.url}/jobs/{dailies}/")
    expect(page.locator("#finish")).to_contain_text("core-hours left")


def test_task_4_a_rush_shot_goes_first_for_a_while(farm, signed_in, submit):
    page, hog = signed_in, submit("hog")
    farm.wait_for(lambda: farm.get(f"jobs/{hog}/")["counts"]["running"] == 2)
    rush = submit("rush", frames="1")
    open_jobs(page)
    expect(page.locator(f"#job-{rush} .place")).to_have_text("2")
    expect(page.locator(f"#job-{rush}")).to_contain_text("behind 1 other")
    page.locator(f"#rush-{rush}").click()
    expect(page.locator(f"#loss-{hog} td").nth(2)).to_have_text("4")
    expect(page.locator(f"#loss-{hog}")).to_contain_text("core-hours")
    assert_accessible(page)
    page.get_by_role("button", name="preempt 1 frame").click()
    farm.wait_for(lambda: farm.get(f"jobs/{rush}/")["counts"]["running"] == 1)
    farm.sql("UPDATE layers_job SET boosted_until = now() WHERE id = %s", [rush])
    expect(page.locator("#priority")).to_have_text("50, would be 51")


def test_ticks_survive_updates_and_bulk_covers_the_filter(farm, signed_in, submit):
    page, first = signed_in, submit("batch a", paused=True)
    page.goto(f"{farm.url}/jobs/?q=batch&state=active")
    page.get_by_label(f"Tick job {first}").check()
    second = submit("batch b", paused=True)
    expect(page.get_by_label(f"Tick job {second}")).not_to_be_checked()
    expect(page.get_by_label(f"Tick job {first}")).to_be_checked()
    page.get_by_role("button", name="Priority").click()
    page.get_by_label("New priority").fill("7")
    page.get_by_role("button", name="Set the priority of 1 job").click()
    expect(page.locator("#notices")).to_contain_text("1 job")
    assert [farm.get(f"jobs/{key}/")["priority"] for key in (first, second)] == [7, 50]
    page.get_by_role("button", name="Untick all").click()
    page.get_by_role("button", name="Kill", exact=True).click()
    page.get_by_role("button", name="Kill 2 jobs").click()
    expect(page.get_by_text("No job matches")).to_be_visible()
