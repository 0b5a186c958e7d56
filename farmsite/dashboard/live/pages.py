"""A live page: a template that is rendered once, around regions that follow the farm."""

from collections.abc import Callable, Hashable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any, ClassVar
from urllib.parse import urlsplit

from django.contrib.auth.decorators import login_required
from django.core import paginator
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import resolve
from django.utils.html import format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from sessions.access.actors import Actor
from sessions.access.requests import actor_for

ANY = None
Interests = Mapping[str, Set[int] | None]  # Ids by bus topic, or ANY.


@dataclass(frozen=True)
class Region:
    """A template's context, and the changes after which it must be rendered again."""

    context: dict[str, Any]
    on: Interests = field(default_factory=dict)


@dataclass(frozen=True)
class Rendered:
    html: str
    on: Interests


class Page:
    """Each name in `regions` is a method that returns a `Region`, and a template in `folder`.

    A region is rendered without a request, from the URL and the actor alone.
    """

    folder: ClassVar[str]
    regions: ClassVar[tuple[str, ...]]
    # For a page that looks the same to all wranglers, and to all admins: they share renderings.
    shared_by_wranglers: ClassVar[bool] = False

    def __init__(self, actor: Actor, query: QueryDict, **arguments: Any) -> None:
        self.actor = actor
        self.query = query
        self.arguments = arguments
        self.is_opening = False  # Only then may it wait: updates share one thread.

    def context(self) -> dict[str, Any]:
        """For `page.html`, beside the rendered `regions`."""
        return {}

    def text(self, parameter: str) -> str:
        # PostgreSQL's text cannot hold a NUL.
        return self.query.get(parameter, "").replace("\0", "").strip()

    def number(self, parameter: str) -> int | None:
        try:
            return int(self.text(parameter))
        except ValueError:
            return None

    def choice(self, parameter: str, choices: list[str]) -> str:
        return self.text(parameter) if self.text(parameter) in choices else ""

    def paginate(self, rows: Any, size: int) -> paginator.Page:
        """The page of rows that `?page=` asks for."""
        return paginator.Paginator(rows, size).get_page(self.number("page"))

    @property
    def audience(self) -> Hashable:
        """Equal for the people who see the same thing at this URL."""
        user = self.actor.require_user()
        return user.role if self.shared_by_wranglers and user.is_wrangler else (user.pk, user.role)

    def render_region(self, name: str) -> Rendered:
        region: Region = getattr(self, name)()
        context = {"actor": self.actor, "query": self.query, **region.context}
        content = render_to_string(f"{self.folder}/{name}.html", context)
        frame = '<div id="region-{}" data-region data-query="{}">{}</div>'
        return Rendered(format_html(frame, name, self.query.urlencode(), content), region.on)

    @classmethod
    def as_view(cls) -> Callable[..., HttpResponse]:
        def view(request: HttpRequest, **arguments: Any) -> HttpResponse:
            page = cls(actor_for(request, "dashboard"), request.GET, **arguments)
            page.is_opening = True
            regions = {name: page.render_region(name).html for name in cls.regions}
            context = {"actor": page.actor, "query": page.query, "regions": regions}
            return render(request, f"{cls.folder}/page.html", context | page.context())

        view.page_class = cls  # type: ignore[attr-defined]
        return never_cache(login_required(require_safe(view)))


def page_at(url: str, actor: Actor) -> Page:
    parts = urlsplit(url)
    match = resolve(parts.path)
    page_class: type[Page] | None = getattr(match.func, "page_class", None)
    if page_class is None:
        raise Http404
    return page_class(actor, QueryDict(parts.query), **match.kwargs)
