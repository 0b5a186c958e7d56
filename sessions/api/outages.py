from django.conf import settings
from django.core.exceptions import TooManyFieldsSent
from django.db import InterfaceError, OperationalError
from drf_standardized_errors.handler import ExceptionHandler
from rest_framework.exceptions import APIException, ParseError

from sessions.actions.locking import GaveWay


class DatabaseAway(APIException):
    status_code = 503
    default_code = "unavailable"
    default_detail = "The farm's database did not answer. Try again."


class OutageAwareHandler(ExceptionHandler):
    def convert_known_exceptions(self, exc: Exception) -> Exception:
        if isinstance(exc, GaveWay):
            raise exc  # For the middleware, which retries the request.
        if isinstance(exc, OperationalError | InterfaceError):
            return DatabaseAway()
        if isinstance(exc, TooManyFieldsSent):
            most = settings.DATA_UPLOAD_MAX_NUMBER_FIELDS
            return ParseError(f"A request may have {most:,} parameters at most.")
        return super().convert_known_exceptions(exc)
