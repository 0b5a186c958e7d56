"""The small pieces that every page is made of."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from django import template
from django.http import QueryDict
from django.template.defaultfilters import date
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import mark_safe

from farmsite.dashboard.navigation import LINKS, jump_keys
from farmsite.wrangling.attention.fixes import FixScope, offered_fixes
from farmsite.wrangling.audit_wording import Sentence
from sessions.common.values.units import format_duration, format_size

register = template.Library()

NOTHING = "\N{EN DASH}"
PROGRESS_ORDER = ("succeeded", "eaten", "dead", "running", "waiting", "depend")


@register.simple_tag(takes_context=True)
def navigation(context: template.Context) -> list[dict[str, Any]]:
    request = context["request"]
    keys = jump_keys()
    return [
        {
            "label": link.label,
            "url": url,
            "in_menu": link.in_menu,
            "key": keys[link.label],
            "current": request.path == url or (url != "/" and request.path.startswith(url)),
        }
        for link in LINKS
        if request.user.is_staff or not link.admins_only
        for url in [reverse(link.route)]
    ]


@register.simple_tag(takes_context=True)
def link(context: template.Context, **changes: Any) -> str:
    """This page's query string with `changes`; an empty one drops its parameter."""
    query: QueryDict = context["query"].copy()
    for name, value in changes.items():
        if value in (None, ""):
            query.pop(name, None)
        else:
            query[name] = str(value)
    return f"?{query.urlencode()}"


@register.filter
def state(name: str) -> str:
    """A state as a shape, a colour and a word."""
    return format_html('<span class="state is-{}">{}</span>', name, words(name))


@register.filter
def words(code: str) -> str:
    return code.replace("_", " ")


@register.filter
def progress(counts: Mapping[str, int]) -> str:
    """A segmented bar. It is SVG because the pages' policy forbids inline styles."""
    total = sum(counts.values())
    present = [name for name in PROGRESS_ORDER if counts[name]]
    # One dead frame in a hundred thousand must still show.
    widths = [max(counts[name] / total, 0.015) for name in present]
    widths = [100 * width / sum(widths) for width in widths]
    segments = format_html_join(
        "",
        '<rect class="is-{}" x="{}%" width="{}%" height="100%"></rect>',
        (
            (name, f"{sum(widths[:index]):.2f}", f"{widths[index]:.2f}")
            for index, name in enumerate(present)
        ),
    )
    return format_html(
        '<span class="progress"><svg role="img"><title>{}</title>{}</svg>'
        "<span>{} / {}</span></span>",
        ", ".join(f"{counts[name]:,} {name}" for name in present),
        segments,
        f"{counts['succeeded'] + counts['eaten']:,}",
        f"{total:,}",
    )


@register.filter
def count(number: int) -> str:
    return f"{number:,}"


@register.filter
def size(value: int | None) -> str:
    return NOTHING if value in (None, "") else format_size(value)


@register.filter
def duration(seconds: float | None) -> str:
    return NOTHING if seconds in (None, "") else format_duration(seconds)


@register.filter
def moment(at: datetime | None) -> str:
    """The browser shows it in its own zone, and names the zone."""
    if not at:
        return NOTHING
    text = f"{at.astimezone(UTC):%d %b %H:%M} UTC"
    return format_html('<farm-time at="{}">{}</farm-time>', at.isoformat(), text)


@register.filter
def sentence(parts: Sentence) -> str:
    shown = (moment(part) if isinstance(part, datetime) else part for part in parts)
    return format_html_join("", "{}", ([part] for part in shown))


@register.filter
def plain_sentence(parts: Sentence, time_format: str) -> str:
    """For plain text, with its times in the zone that is active."""
    return "".join(
        date(timezone.localtime(part), time_format) if isinstance(part, datetime) else part
        for part in parts
    )


@register.simple_tag
def elapsed(start: datetime | None, end: datetime | None) -> str:
    """The time between two moments. With no end, the browser keeps it ticking."""
    if not start:
        return NOTHING
    if end:
        return format_duration(max(0.0, (end - start).total_seconds()))
    return format_html('<farm-elapsed at="{}"></farm-elapsed>', start.isoformat())


@register.filter
def cores(millicores: int) -> str:
    return f"{millicores / 1000:,g}"


@register.filter
def one_line(text: str) -> str:
    """For plain text, where a user's line break or escape code would pass for the report's own."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


register.filter("fixes", offered_fixes)


@register.filter
def as_form(seen: FixScope) -> str:
    """For a button's `hx-vals`. It holds only numbers, so nothing needs escaping."""
    values = {"targets": ",".join(map(str, seen.targets))} if seen.targets is not None else {}
    if seen.amount is not None:
        values["amount"] = repr(seen.amount)
    return mark_safe(json.dumps(values))
