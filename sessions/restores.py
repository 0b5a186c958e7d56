"""A restored database is behind the world: agents have gone on since its backup.

So may a promoted replica be, by the last commits that never reached it.
"""

from django.db import NotSupportedError, connection, transaction

from sessions.access.models import AuditEntry
from sessions.events import record_event
from sessions.models import Grant, Host, Presence, Session
from sessions.services import sql

# People and drivers still hold the ids of jobs and sessions that the database never saw.
SKIPPED_SESSION_IDS = 10_000
PROMOTION_LOCK = 0x46415250

RESTORE, PROMOTE = "restore", "promote"
LOST_RESULT = {
    RESTORE: "Its result was not in the backup that the farm was restored from.",
    PROMOTE: "Its result had not reached the database's replica when that was promoted.",
}


@transaction.atomic
def resume_after_restore(*, source: str, made_at: str, local_host: str) -> None:
    Presence.objects.update(connection=None, processes=[])
    # The agent of `farm up` has another secret in another home.
    Host.objects.filter(name=local_host).update(secret_digest="")
    _record_setback(RESTORE, source)
    record_event("restored", f"The farm was restored from a backup of {made_at}.")


def notice_promotion() -> None:
    """Call on each new connection that serves agents. Only the first after a promotion writes."""
    try:
        promotions = sql.promoted_after()
    except NotSupportedError:  # A hosted database may keep its replication to itself.
        return
    for (last_commit,) in promotions:
        name = f"replica of {last_commit:%Y-%m-%d %H:%M:%S.%f %Z}"
        with transaction.atomic():
            sql.take_turn(key=PROMOTION_LOCK)
            if not AuditEntry.objects.filter(action=PROMOTE, target_name=name).exists():
                _record_setback(PROMOTE, name)
                record_event(
                    "database_promoted",
                    "A replica of the database was promoted. Anything that its primary committed "
                    f"after {last_commit:%Y-%m-%d %H:%M:%S %Z} is lost.",
                )


def why_result_is_lost(grant_uuid: str) -> str | None:
    """A grant's result may have gone to a database that was replaced after it was granted."""
    granted_at = Grant.objects.filter(uuid=grant_uuid).values("granted_at")
    setbacks = AuditEntry.objects.filter(
        action__in=LOST_RESULT, target_type="farm", at__gt=granted_at[:1]
    )
    latest = setbacks.order_by("at").last()
    return LOST_RESULT[latest.action] if latest else None


def _record_setback(action: str, source: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT setval(name, nextval(name) + %s) FROM pg_get_serial_sequence(%s, 'id') name",
            [SKIPPED_SESSION_IDS, Session._meta.db_table],
        )
    AuditEntry.objects.create(
        action=action, target_type="farm", target_name=source, user="farm", via="server"
    )
