"""The one list of the pages in the top bar."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NavigationLink:
    label: str
    route: str
    admins_only: bool = False
    in_menu: bool = False  # Under More, since the bar has no room for every page.


LINKS = [
    NavigationLink("Attention", "dashboard:home"),
    NavigationLink("Jobs", "dashboard:jobs"),
    NavigationLink("Forecast", "dashboard:forecast"),
    NavigationLink("Hosts", "dashboard:hosts"),
    NavigationLink("Limits", "dashboard:limits"),
    NavigationLink("Resources", "dashboard:rm"),
    NavigationLink("Submit", "dashboard:submit"),
    NavigationLink("Handover", "dashboard:handover"),
    NavigationLink("Usage", "dashboard:usage"),
    NavigationLink("Plugins", "dashboard:plugins", in_menu=True),
    NavigationLink("Presets", "dashboard:presets", in_menu=True),
    NavigationLink("Tokens", "dashboard:tokens", in_menu=True),
    NavigationLink("API", "api:docs", in_menu=True),
    NavigationLink("Admin", "admin:index", admins_only=True, in_menu=True),
]


def jump_keys() -> dict[str, str]:
    """By label, the key that follows `g`: its first letter that no earlier page has taken."""
    keys: dict[str, str] = {}
    for link in LINKS:
        free = (key for key in link.label.lower() if key.isalpha() and key not in keys.values())
        keys[link.label] = next(free, "")
    return keys
