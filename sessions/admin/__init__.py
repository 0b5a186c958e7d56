from sessions.admin import drivers, hosts, ledger, pools

__all__ = ["drivers", "hosts", "ledger", "pools"]
