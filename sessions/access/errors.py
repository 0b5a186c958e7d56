"""Refusals that DRF lacks. Actions raise DRF's exceptions, whichever front end called them."""

from rest_framework.exceptions import APIException


class Conflict(APIException):
    status_code = 409
    default_code = "conflict"
    default_detail = "The current state does not allow this."


class TooLarge(APIException):
    status_code = 413
    default_code = "too_large"
    default_detail = "The request is too large."
