"""One plain-text e-mail, for a job or for any number of lost hosts or late jobs."""

import textwrap
from collections.abc import Sequence
from email.utils import parseaddr
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage

from layers.models import Delivery

# The events of which a person gets one mail for all that are waiting, and that mail's subject.
GATHERED = {"host_lost": "{:,} hosts are lost", "job_late": "{:,} jobs are late"}


def send_mail(deliveries: Sequence[Delivery]) -> None:
    first = deliveries[0]
    subject, lines = _text([delivery.payload for delivery in deliveries])
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    EmailMessage(
        # Shortening also puts it on one line, whatever a name holds.
        subject=textwrap.shorten(f"[Farmsite] {subject}", 400),
        body="\n".join(lines) + "\n",
        to=[first.recipient],
        headers={"Message-ID": f"<{first.uuid}@{domain}>", "Auto-Submitted": "auto-generated"},
    ).send()


def _text(payloads: Sequence[dict[str, Any]]) -> tuple[str, list[str]]:
    """The subject, and the lines of the body."""
    first, lines = payloads[0], [payload["message"] for payload in payloads]
    subject = lines[0] if len(lines) == 1 else GATHERED[first["event"]].format(len(lines))
    if first["job"] and len(payloads) > 1:
        return subject, ["\n\n".join(map(_paragraph, payloads))]
    if job := first["job"]:
        counts = ", ".join(f"{count:,} {state}" for state, count in job["counts"].items() if count)
        lines += ["", f"Job: {job['id']}", f"Frames: {counts or 'none'}"]
    if url := first["url"]:
        lines += ["", url]
    return subject, lines


def _paragraph(payload: dict[str, Any]) -> str:
    job = payload["job"] and f"Job: {payload['job']['id']}"
    return "\n".join(filter(None, [payload["message"], payload["url"] or job]))
