import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.support.pages import assert_accessible


def test_a_late_job_is_announced_then_tried_and_saved(farm, signed_in):
    page, due = signed_in, (datetime.now(UTC) + timedelta(hours=5)).isoformat()
    layer = {"name": "render", "command": "sleep 600", "min_cores": 4}
    hog = farm.submit(layer | {"frames": "1-40"}, name="night hog", priority=60)["id"]
    dailies = farm.submit(layer | {"frames": "1-4"}, name="night dailies", deadline=due)["id"]
    try:
        farm.sql(
            "UPDATE layers_layer SET timed = 100, run_seconds = 100 * 1800,"
            " run_seconds_squared = 100 * 1800 * 1800 WHERE job_id IN (%s, %s)",
            [hog, dailies],
        )
        [event] = farm.wait_for(lambda: farm.list(f"events/?kind=job_late&job={dailies}"))
        assert "raise its priority to 61" in event["message"]
        assert "now on time" in farm.cli("boost", dailies, "--for=3h", "--dry-run").stdout
        page.goto(farm.url)
        page.get_by_role("link", name="See it on the timeline").click()
        expect(page.locator(".effects")).to_contain_text("No longer late")
        page.get_by_role("link", name="Start again").click()
        row = page.locator(f"#job-{dailies}")
        expect(row).to_contain_text("late by")
        expect(page.locator("farm-axis [part=tick]").first).to_have_text(re.compile(r"\d\d:00"))
        row.get_by_role("link").focus()
        page.keyboard.press("t")
        page.keyboard.type("75\n")
        expect(row).to_contain_text("on time")
        page.get_by_label("What if").select_option(label="there were more hosts")
        page.get_by_label("Tags").fill("linux, big")
        page.get_by_role("button", name="Try it").click()
        expect(page.locator(".changes li")).to_contain_text(["priority 75", "big"])
        expect(page.locator("#apply")).to_be_visible()
        assert_accessible(page)
        assert farm.get(f"jobs/{dailies}/")["priority"] == 50
        page.locator("#apply").click()
        page.get_by_role("dialog").get_by_role("button", name="Apply 1 change").click()
        expect(page.locator(".changes li")).to_have_text([re.compile("10 more hosts")])
        assert farm.get(f"jobs/{dailies}/")["priority"] == 75
    finally:
        for job_id in dailies, hog:
            farm.post(f"jobs/{job_id}/kill/")
        farm.wait_for(lambda: not farm.get(f"jobs/{hog}/")["counts"]["running"])
