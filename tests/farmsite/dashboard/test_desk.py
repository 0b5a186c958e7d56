from playwright.sync_api import expect

from tests.support.pages import assert_accessible


def open_page(page, name):
    page.get_by_role("navigation", name="Pages", exact=True).get_by_role("link", name=name).click()
    expect(page.locator("#connection")).to_have_text("live")


def test_the_bar_fits_a_laptop_and_its_menu_has_the_other_pages(farm, signed_in):
    page = signed_in
    page.set_viewport_size({"width": 1280, "height": 800})
    assert page.locator(".bar nav").evaluate("bar => bar.scrollWidth <= bar.clientWidth")
    page.get_by_role("button", name="More").click()
    assert_accessible(page)
    open_page(page, "Presets")
    page.wait_for_url("**/presets/")
    expect(page.locator("#connection")).to_have_text("live")
    page.keyboard.type("gp")
    page.wait_for_url("**/plugins/")


def test_a_job_is_previewed_kept_and_submitted_once(farm, signed_in):
    page = signed_in
    open_page(page, "Submit")
    page.get_by_label("Job name").fill("from the form")
    page.get_by_role("textbox", name="Command").fill("echo {start}-{end}")
    page.get_by_label("Frames", exact=True).fill("1-x")
    expect(page.get_by_label("Frames", exact=True)).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Frames", exact=True).fill("1-4")
    page.get_by_label("Chunk").fill("2")
    page.get_by_role("button", name="Add a layer").click()
    second = page.get_by_role("region", name="Layer 2")
    second.get_by_label("Command").fill("echo comp {frame:04}")
    second.get_by_label("Waits for").select_option(label="render")
    page.reload()
    for text in ("echo 3-4", "echo comp 0004", "after render"):
        expect(page.locator("#preview")).to_contain_text(text)
    assert_accessible(page)
    page.get_by_role("button", name="Submit").dblclick()
    page.wait_for_url("**/jobs/*/")
    [job] = farm.list("jobs/?q=from+the+form")
    assert farm.wait_for_job(job["id"])["counts"]["succeeded"] == 8


def test_a_token_is_shown_once_and_revoked(farm, signed_in):
    page = signed_in
    page.context.grant_permissions(["clipboard-read"])
    page.get_by_role("button", name="More").click()
    open_page(page, "Tokens")
    page.get_by_label("What it is for").fill("my laptop")
    page.get_by_role("combobox", name="Expires").select_option(label="In a week")
    page.get_by_role("button", name="Create a token").click()
    page.get_by_role("button", name="Copy").click()
    secret = page.evaluate("navigator.clipboard.readText()")
    assert farm.get("tokens/", token=secret)["results"][0]["expires_at"]
    assert_accessible(page)
    page.reload()
    expect(page.locator("#secret")).to_have_value("")
    row = page.get_by_role("row", name="my laptop")
    row.get_by_role("button", name="Revoke").click()
    page.locator("#confirm").get_by_role("button", name="Revoke").click()
    expect(row).to_have_count(0)
    assert farm.request("GET", "tokens/", token=secret).status_code == 401


def test_task_12_copy_the_report(farm, signed_in):
    page, good = signed_in, {"name": "render", "command": "true"}
    bad = {"name": "render", "command": "[ {frame} = 1 ]", "frames": "1-3"}
    late = farm.submit(good, name="dailies", deadline="2001-01-01T00:00Z")["id"]
    broken = farm.submit(bad, name="broken", max_retries=0)["id"]
    skipped = farm.submit(bad, name="skipped", max_retries=0, auto_eat=True)["id"]
    stopped = farm.submit(good, name="stopped", paused=True)["id"]
    farm.post(f"jobs/{stopped}/kill/", {"reason": "wrong camera"})
    farm.post(f"jobs/{broken}/notes/", {"text": "Texture is missing"})
    for job_id in (late, broken, skipped, stopped):
        farm.wait_for_job(job_id)
    page.context.grant_permissions(["clipboard-read"])
    open_page(page, "Handover")
    expect(page.locator(f"#late-{late}")).to_contain_text("late")
    expect(page.locator(f"#failed-{broken}")).to_contain_text("2 of 3 frames dead")
    expect(page.locator("#actions")).to_contain_text("kill job stopped")
    assert_accessible(page)
    page.get_by_role("button", name="Copy the report").click()
    expect(page.locator("#report h2")).to_have_text("Copied to the clipboard")
    report = page.evaluate("navigator.clipboard.readText()")
    for text in ("by admin: wrong camera", f"(job {skipped}): render 2-3", "Texture is missing"):
        assert text in report
    page.keyboard.press("Escape")
    page.locator("#since").fill("2001-01-01T00:00")
    expect(page.locator("#window")).to_contain_text("92 days at most")
    assert "since=200" in page.url
