import pytest
from playwright.sync_api import expect

expect.set_options(timeout=30_000)


@pytest.fixture
def signed_in(farm, page):
    """The admin's page. A console error, such as a blocked inline style, fails the test."""
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.goto(farm.sign_in_url())
    yield page
    assert errors == []
