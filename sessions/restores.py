"""A restored database is behind the world: agents have gone on since its backup."""

from django.db import connection, transaction

from sessions.access.models import AuditEntry
from sessions.events import record_event
from sessions.models import Grant, Host, Presence, Session

# People and drivers still hold the ids of jobs and sessions that the backup never saw.
SKIPPED_SESSION_IDS = 10_000

RESTORE = {"action": "restore", "target_type": "farm"}


@transaction.atomic
def resume_after_restore(*, source: str, made_at: str, local_host: str) -> None:
    Presence.objects.update(connection=None, processes=[])
    # The agent of `farm up` has another secret in another home.
    Host.objects.filter(name=local_host).update(secret_digest="")
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT setval(name, nextval(name) + %s) FROM pg_get_serial_sequence(%s, 'id') name",
            [SKIPPED_SESSION_IDS, Session._meta.db_table],
        )
    AuditEntry.objects.create(**RESTORE, user="farm", via="server", target_name=source)
    record_event("restored", f"The farm was restored from a backup of {made_at}.")


def predates_a_restore(grant_uuid: str) -> bool:
    """If so, its result may have gone to the database that was replaced."""
    granted_at = Grant.objects.filter(uuid=grant_uuid).values("granted_at")
    return AuditEntry.objects.filter(**RESTORE, at__gt=granted_at[:1]).exists()
