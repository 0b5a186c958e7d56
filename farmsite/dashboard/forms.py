"""What the forms that answer in JSON share. Their side in the browser is `forms.js`."""

from collections.abc import Callable
from functools import wraps

from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from rest_framework.exceptions import APIException

from sessions.access.actors import Actor
from sessions.access.errors import refusal_text
from sessions.access.requests import actor_for

SIGNED_OUT = "You are signed out. Reload the page to sign in."


def form_view(act: Callable[[Actor, QueryDict], JsonResponse]) -> Callable[..., HttpResponse]:
    """A refusal is `{"errors": {field: message}}`, in which "" stands for the whole form."""

    @never_cache
    @require_POST
    @wraps(act)
    def view(request: HttpRequest) -> HttpResponse:
        if not request.user.is_authenticated:
            return JsonResponse({"errors": {"": SIGNED_OUT}}, status=401)
        try:
            return act(actor_for(request, "dashboard"), request.POST)
        except APIException as refusal:
            return JsonResponse({"errors": {"": refusal_text(refusal)}}, status=refusal.status_code)

    return view
