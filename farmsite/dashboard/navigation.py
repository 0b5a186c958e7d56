"""The one list of the pages in the top bar."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Link:
    label: str
    route: str
    admins_only: bool = False


LINKS = [
    Link("Jobs", "dashboard:jobs"),
    Link("Hosts", "dashboard:hosts"),
    Link("Resources", "dashboard:rm"),
    Link("Admin", "admin:index", admins_only=True),
]
