"""Checks that every page must pass."""

from axe_playwright_python.sync_playwright import Axe

COLOUR_RULES = ["color-contrast", "link-in-text-block"]


def watch_console(page):
    """Returns the list that the page's errors, such as a blocked inline style, will land in."""
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    return errors


def assert_accessible(page):
    """No serious axe-core finding, in either theme."""
    # The themes differ only in colour, so the second needs only the rules about that.
    for scheme, rules in ("dark", {}), ("light", {"runOnly": COLOUR_RULES}):
        page.emulate_media(color_scheme=scheme)
        response = Axe().run(page, options={"resultTypes": ["violations"], **rules}).response
        assert response["passes"]
        findings = [
            (scheme, violation["id"], [node["html"][:200] for node in violation["nodes"][:3]])
            for violation in response["violations"]
            if violation["impact"] in ("serious", "critical")
        ]
        assert findings == [], findings
