"""The last of Django's middleware."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase

Handler = Callable[[HttpRequest], HttpResponseBase]


def on_one_thread(get_response: Handler) -> Handler:
    """Being synchronous, it has Django run the middleware above it synchronously too.

    Under ASGI each of them would otherwise cross to a thread and back, twice for every request.
    """
    return get_response
