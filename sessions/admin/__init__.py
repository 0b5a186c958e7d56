from sessions.admin import hosts, ledger, pools

__all__ = ["hosts", "ledger", "pools"]
