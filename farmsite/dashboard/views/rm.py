from farmsite.dashboard.live.pages import Page


class RMPage(Page):
    """Only a frame: rm/main.js fills it from /ws/rm-state/."""

    folder = "dashboard/rm"
    regions = ()
