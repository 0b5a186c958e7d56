"""Asks hosts to look again at what they wrote, and stores what they find.

The server may not share their disks, and must not read a file with more rights than its frame had.
"""

from collections.abc import Collection, Mapping
from pathlib import Path

from sessions.agents.link import Link
from sessions.agents.messages import Batch
from sessions.agents.path_roots import roots_cache
from sessions.common.bus import notify
from sessions.common.queries import Queries, json_rows
from sessions.models import Finding, Grant
from sessions.paths.mapper import map_path
from sessions.protocol import RecheckOrder
from sessions.providers import started_with

sql = Queries(Path(__file__).parent.parent / "sql/findings.sql")


def order_rechecks(grant_ids: Collection[int], links: Mapping[int, Link]) -> set[Link]:
    """For those of these grants whose hosts are in `links`. Returns the links that got orders."""
    if not grant_ids:
        return set()
    rows = Grant.objects.filter(pk__in=grant_ids).select_related("demand", "session__user")
    grants = [grant for grant in rows if grant.host_id in links and grant.outputs]
    started = started_with(grants)
    findings = Finding.objects.filter(grant_uuid__in=[grant.uuid for grant in grants])
    read = set(findings.exclude(content="").values_list("grant_uuid", "output"))
    asked = {links[grant.host_id] for grant in grants}
    roots = roots_cache.by_host(asked)
    for grant in (grant for grant in grants if grant.pk in started):
        workdir, session = started[grant.pk].workdir, grant.session
        paths = [output["path"] for output in grant.outputs or ()]
        recheck: RecheckOrder = {
            "uuid": str(grant.uuid),
            "user": session.user.username,
            "user_id": session.user_id,
            "confined": session.confined,
            "workdir": map_path(workdir, own) if (own := roots.get(grant.host_id)) else workdir,
            "outputs": paths,
            "unread": [index for index in range(len(paths)) if (grant.uuid, index) not in read],
        }
        links[grant.host_id].order("recheck", recheck)
    return asked


def store_findings(batches: Mapping[Link, Batch]) -> None:
    rows = [
        {"host_id": link.host_id, **finding}
        for link, batch in batches.items()
        for finding in batch.findings
    ]
    if rows:
        notify(sessions=sql.store_findings.column(int, rows=json_rows(rows)))
