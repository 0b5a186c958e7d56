"""One plain-text e-mail, for a job or for any number of lost hosts."""

import textwrap
from collections.abc import Sequence
from email.utils import parseaddr

from django.conf import settings
from django.core.mail import EmailMessage

from layers.models import Delivery


def send_mail(deliveries: Sequence[Delivery]) -> None:
    first = deliveries[0]
    lines = [delivery.payload["message"] for delivery in deliveries]
    subject = lines[0] if len(lines) == 1 else f"{len(lines):,} hosts are lost"
    if job := first.payload["job"]:
        counts = ", ".join(f"{count:,} {state}" for state, count in job["counts"].items() if count)
        lines += ["", f"Job: {job['id']}", f"Frames: {counts or 'none'}"]
    if url := first.payload["url"]:
        lines += ["", url]
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    EmailMessage(
        # Shortening also puts it on one line, whatever a name holds.
        subject=textwrap.shorten(f"[Farmsite] {subject}", 400),
        body="\n".join(lines) + "\n",
        to=[first.recipient],
        headers={"Message-ID": f"<{first.uuid}@{domain}>", "Auto-Submitted": "auto-generated"},
    ).send()
