"""What every button's view shares: it calls an action and answers with a notice."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_POST
from rest_framework.exceptions import APIException, NotAuthenticated
from rest_framework.fields import CharField
from rest_framework.serializers import Serializer

from sessions.access.actors import Actor
from sessions.access.admin_tools import refusal_text
from sessions.access.requests import actor_for


def button(act: Callable[..., str]) -> Callable[..., HttpResponse]:
    """Make a view of `act(actor, reason, **url_arguments)`, which returns what to tell the user."""

    @require_POST
    @wraps(act)
    def view(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            message, status = act(_actor(request), _reason(request), **arguments), 200
        except APIException as refusal:
            message, status = refusal_text(refusal), refusal.status_code
        context = {"message": message, "refused": status != 200}
        response = render(request, "dashboard/parts/notice.html", context, status=status)
        response["X-Notice"] = "true"
        return response

    return view


def edited(form: QueryDict, *names: str) -> dict[str, Any]:
    """The fields that differ from their `was_NAME`, so that nobody else's change is undone."""
    return {
        name: form[name] for name in names if name in form and form[name] != form.get(f"was_{name}")
    }


def checked(serializer: type[Serializer], data: dict[str, Any], partial: bool = False) -> Any:
    reader = serializer(data=data, partial=partial)
    reader.is_valid(raise_exception=True)
    return reader.validated_data


def _actor(request: HttpRequest) -> Actor:
    if not request.user.is_authenticated:
        raise NotAuthenticated("You are signed out. Reload the page to sign in.")
    return actor_for(request, "dashboard")


def _reason(request: HttpRequest) -> str:
    field = CharField(allow_blank=True, max_length=1000)
    return field.run_validation(request.POST.get("reason", ""))
