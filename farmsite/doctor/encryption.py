"""Checks the certificate, and the addresses that the farm hands out."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.conf import settings

from farmsite.client.trust import is_in_clear
from farmsite.doctor.findings import Diagnosis, Health
from farmsite.runtime import StartError
from farmsite.runtime.tls import given_context
from sessions.access.certificates import expiry, farm_certificate
from sessions.burst.models import HostShape

NOTICE = timedelta(days=14)
RENEW = "Renew it. The web process reads the files again by itself."


def tls() -> Iterator[Diagnosis]:
    if not settings.FARM_TLS:
        yield Diagnosis(Health.OK, "FARM_TLS is off, so no certificate is used.")
        return
    if settings.FARM_TLS_CERT:
        yield _given_certificate()
    else:
        yield Diagnosis(Health.OK, f"The farm's fingerprint is {farm_certificate().fingerprint}.")
    if is_in_clear(settings.FARM_PUBLIC_URL):
        yield Diagnosis(
            Health.WARNING,
            "FARM_PUBLIC_URL is plain HTTP, so sign-in links cross the network in clear.",
            "Begin it with https://.",
        )
    for name, urls in HostShape.objects.order_by("name").values_list("name", "farm_url"):
        if any(map(is_in_clear, urls.split(","))):
            yield Diagnosis(
                Health.WARNING,
                f"The host shape {name} has a plain HTTP farm_url, which its agents refuse.",
                "Begin it with https://.",
            )


def _given_certificate() -> Diagnosis:
    try:
        given_context()
    except StartError as error:
        return Diagnosis(Health.FAILED, str(error), "Mend the files, or unset both.")
    ends = expiry(Path(settings.FARM_TLS_CERT).read_bytes())
    left = ends - datetime.now(UTC)
    if left < timedelta(0):
        return Diagnosis(Health.FAILED, f"FARM_TLS_CERT expired on {ends:%Y-%m-%d}.", RENEW)
    if left < NOTICE:
        return Diagnosis(Health.WARNING, f"FARM_TLS_CERT expires on {ends:%Y-%m-%d}.", RENEW)
    return Diagnosis(Health.OK, f"FARM_TLS_CERT is good until {ends:%Y-%m-%d}.")
