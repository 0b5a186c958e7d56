"""What a site's submission hook is given, and what it raises. It needs no Django."""

from dataclasses import dataclass

__all__ = ["Refusal", "Submission"]


class Refusal(Exception):
    """Refuses the job. Whoever submitted it reads the message."""


@dataclass(frozen=True)
class Submission:
    user: str
    role: str  # artist, wrangler or admin
    via: str  # api, dashboard, admin or opencue
    dry_run: bool = False  # A preview: nothing will be stored.
    resubmits: int | None = None  # The job that this is a copy of, amendments included.
    adds_to: int | None = None  # The job that its one layer is being added to.
