from sessions.admin import accounts, drivers, hosts, ledger, paths, pools

__all__ = ["accounts", "drivers", "hosts", "ledger", "paths", "pools"]
