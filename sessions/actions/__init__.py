"""Changes to hosts, pools and limits. Each checks its actor and writes the audit trail."""

from sessions.actions.hosts import lock_host, release_host_name, unlock_host, update_host
from sessions.actions.limits import create_limit, delete_limit, update_limit
from sessions.actions.pools import create_pool, delete_pool, update_pool

__all__ = [
    "create_limit",
    "create_pool",
    "delete_limit",
    "delete_pool",
    "lock_host",
    "release_host_name",
    "unlock_host",
    "update_host",
    "update_limit",
    "update_pool",
]
