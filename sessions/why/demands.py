"""Answers "why is this waiting?" for a demand, or for a driver session."""

from sessions.models import Session
from sessions.planner.views import Snapshot
from sessions.snapshot import take_snapshot
from sessions.why.budgets import add_spent_budget
from sessions.why.burst import add_burst_hosts
from sessions.why.explanations import explain
from sessions.why.reasons import NOTHING_DUE, Explanation, Reason


def why_demand(snapshot: Snapshot, demand_id: int) -> Explanation:
    answer = explain(snapshot, demand_id)
    demand = snapshot.demands.get(demand_id)
    if demand is None or not demand.waiting or snapshot.is_contained(demand):
        return answer
    answer = add_spent_budget(answer, snapshot.pool_of(demand), snapshot)
    return add_burst_hosts(answer, demand.shape, snapshot)


def why_session(session: Session) -> Explanation:
    """About its first pending request."""
    first = session.demands.filter(waiting__gt=0).order_by("dispatch_order").first()
    if first is None:
        return NOTHING_DUE
    if session.inside and session.inside.status != Session.Status.RUNNING:
        reason = Reason.of("reservation_ended", id=session.inside_id)
        return Explanation([Reason.of("summary.never", reason=reason)], [reason], can_run=False)
    return why_demand(take_snapshot(), first.pk)
