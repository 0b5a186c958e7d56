"""The ledger of grants: hosts, pools, limits, sessions and the scheduler."""
