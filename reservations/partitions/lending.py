"""Making, finding and removing partitions. Callers check permission."""

from django.db.models import QuerySet
from rest_framework.exceptions import ValidationError

from reservations.lifecycle import close_reservation, open_reservation
from reservations.models import Reservation
from sessions.access.models import User
from sessions.common.errors import Conflict
from sessions.common.values.fields import MAX_NAME_LENGTH
from sessions.common.wording import cores
from sessions.ledger import lock_free_sessions
from sessions.models import Demand, Host, Session
from sessions.planner.fit import shortage
from sessions.planner.views import Size
from sessions.usage.counting import charge_to_job
from sessions.why.wording import amount

UNFINISHED = Reservation.objects.filter(purpose=Reservation.Purpose.PARTITION).exclude(
    state=Reservation.State.COMPLETED
)


def live_partitions(session_id: int, demand_id: int | None = None) -> QuerySet[Reservation]:
    """All that serve a session, or those that serve just one demand of it."""
    found = UNFINISHED.filter(
        serves_session=session_id, serves_session__status=Session.Status.RUNNING
    ).select_related("session__user", "demand", "grant")
    return found if demand_id is None else found.filter(serves_demand=demand_id)


def open_partition(
    host: Host, served: Session, demand: Demand | None, size: Size, threads: int, lender: User
) -> Reservation:
    """The served session's lock, which the caller holds, keeps a host to one partition for it."""
    if threads > size.millicores:
        problem = f"A frame of {cores(threads)} cannot fit max_cores, {cores(size.millicores)}."
        raise ValidationError({"threads": [problem]})
    whole = Size(host.millicores, host.memory, host.gpus, host.gpu_memory)
    if threads > whole.millicores:
        raise ValidationError({"threads": [f"{host} has only {cores(whole.millicores)}."]})
    if lacking := shortage(size, whole):
        raise ValidationError({f"max_{lacking}": [f"{host} has only {amount(lacking, whole)}."]})
    if other := live_partitions(served.pk).filter(asked_host=host.name).first():
        raise Conflict(f"{host} already has partition {other.pk} for this job. Delete that first.")
    partition = open_reservation(
        user=lender,
        pool=served.pool,
        priority=served.priority,
        name=f"{host} lent to {served}"[:MAX_NAME_LENGTH],
        purpose=Reservation.Purpose.PARTITION,
        host=host.name,
        lent=True,
        serves_session=served,
        serves_demand=demand,
        thread_millicores=threads,
        millicores=size.millicores,
        memory=size.memory,
        gpus=size.gpus,
        gpu_memory=size.gpu_memory,
    )
    charge_to_job(partition.pk, served.pk)
    return partition


def remove_finished_partitions() -> None:
    """Called by the sweep. A partition that is locked is left for the next one."""
    finished = list(UNFINISHED.filter(serves_session__ended_at__isnull=False))
    free = lock_free_sessions(partition.pk for partition in finished) if finished else set()
    for partition in finished:
        if partition.pk in free:
            close_reservation(partition, f"Job {partition.serves_session_id} has finished.")
