"""The Usage page and `farm usage`."""

import json
import re
from datetime import datetime

import pytest
from playwright.sync_api import expect

from farmsite.dashboard.daily_chart import HEIGHT
from sessions.models import Grant
from sessions.usage.days import DAY, midnight, today
from tests.sessions.usage.test_totals import HOUR, ran
from tests.support.ledger import actor, add_host
from tests.support.pages import assert_accessible, watch_console


def test_the_chart_stacks_the_largest_and_hangs_the_waste_below(client, db):
    add_host()
    client.force_login(actor("ann", "artist").user)
    start = midnight(today() - DAY)
    for hours, show in enumerate(["a", "b", "c", "d", "<i>", ""], 1):
        ran(start, start + hours * HOUR, show=show)
    Grant.objects.filter(session__job__show="d").update(cause="failed")
    page = client.get("/usage/").text
    bars = re.findall(r'<rect class="([\w-]+)"[^>]*height="([\d.]+)"', page)
    assert [(kind, round(float(height) * 30 / HEIGHT, 2)) for kind, height in bars] == [
        *((f"series-{n}", 7 - n) for n in range(1, 7)),
        ("waste", 4),
    ]
    assert "&lt;i&gt;" in page and "<i>" not in page
    assert 'href="?show=&amp;group_by=shot"' in page
    assert "<dd>6.00</dd>" in client.get("/usage/?show=&group_by=day").text
    assert "Nothing ran" in client.get("/usage/?user=nobody").text
    assert "<dd>21.00</dd>" in client.get("/usage/?since=1950-01-01&until=8000-01-01").text
    for bad in ("since=soon", "until=2001-01-01", "show=%00", "day=1"):
        assert 'role="alert"' in client.get(f"/usage/?{bad}").text


def test_on_a_farm(farm, page):
    show = "=usage <b>é"
    layers = {"good": {"frames": "1-5", "chunk": 2}, "bad": {"command": "sleep 0.3; false"}}
    jobs = [
        farm.submit(
            {"name": "r", "command": "sleep 0.3"} | own, show=show, shot=shot, max_retries=0
        )
        for shot, own in layers.items()
    ]
    hours = {}
    for job in jobs:
        farm.wait_for_job(job["id"])
        for grant in farm.list(f"grants/?job={job['id']}"):
            start, end = (datetime.fromisoformat(grant[at]) for at in ("granted_at", "ended_at"))
            hours[grant["shot"]] = (
                hours.get(grant["shot"], 0) + grant["cores"] * (end - start) / HOUR
            )

    def usage(*words):
        return farm.cli("usage", "--show", show, *words, check=True).stdout

    farm.wait_for(lambda: not farm.sql("SELECT 1 FROM farm_sessions_uncountedgrant"))
    bad, good = json.loads(usage("--group-by", "shot", "--json"))
    assert {"bad": bad["core_hours"], "good": good["core_hours"]} == pytest.approx(hours, abs=1e-6)
    assert (bad["wasted_core_hours"], good["wasted_core_hours"]) == (bad["core_hours"], 0)
    assert usage("--by", "shot").splitlines()[2].split() == ["good", "0.00", "0.00", "0.00", "5"]
    assert usage("--by", "show", "--csv").splitlines()[1].startswith(f'"\'{show}",')

    errors = watch_console(page)
    page.goto(farm.sign_in_url())
    page.get_by_role("link", name="Usage", exact=True).click()
    page.locator(".accounts").get_by_role("link", name=show).click()
    expect(page.locator(".accounts td.name")).to_have_text(["good", "bad"])
    expect(page.locator(".daily rect.waste").first).to_be_visible()
    assert_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert download.value.path().read_text() == usage("--by", "shot", "--csv")
    page.get_by_label("From").fill(str(today() + 2 * DAY))
    expect(page.get_by_text("Nothing ran")).to_be_visible()
    assert errors == []
