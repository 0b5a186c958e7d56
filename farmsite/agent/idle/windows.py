"""Windows: input in the agent's own session, and whether any other session is unlocked.

`GetLastInputInfo` sees only its caller's session, and Windows keeps no time of the last input for
the console's. So to a service, a session is in use until it is locked or disconnected.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from ctypes import POINTER, byref, c_int, c_int64, sizeof
from ctypes.wintypes import DWORD, LONG, LPWSTR, UINT, WCHAR

from farmsite.agent.idle.uses import Unreadable, Use

assert sys.platform == "win32"

SERVICES_SESSION = 0
ACTIVE = 0  # WTSActive: a user is signed in and connected.
LOCKED = 0  # WTS_SESSIONSTATE_LOCK
EXTENDED_INFO = 25  # WTSSessionInfoEx

kernel32, user32, wtsapi32 = map(ctypes.WinDLL, ("kernel32", "user32", "wtsapi32"))


class LastInput(ctypes.Structure):  # LASTINPUTINFO
    _fields_ = (("size", UINT), ("tick", DWORD))


class SessionInfo(ctypes.Structure):  # WTS_SESSION_INFOW
    _fields_ = (("id", DWORD), ("station", LPWSTR), ("state", c_int))


class Details(ctypes.Structure):  # The start of WTSINFOEX_LEVEL1_W
    _fields_ = (
        ("id", DWORD),
        ("state", c_int),
        ("flags", LONG),
        ("station", WCHAR * 33),
        ("user", WCHAR * 21),
        ("domain", WCHAR * 18),
        ("logon_time", c_int64),
    )


class ExtendedInfo(ctypes.Structure):  # WTSINFOEXW
    _fields_ = (("level", DWORD), ("details", Details))


def uses() -> Iterator[Use]:
    own = DWORD()
    if not kernel32.ProcessIdToSessionId(os.getpid(), byref(own)):
        raise Unreadable("Windows does not say which session the agent is in")
    if own.value != SERVICES_SESSION:
        yield _own_use()
    for session in _active_sessions():
        if session != own.value:
            yield from _use_unless_locked(session)


def _own_use() -> Use:
    last = LastInput(sizeof(LastInput))
    if not user32.GetLastInputInfo(byref(last)) or not last.tick:  # Wine leaves it at 0.
        raise Unreadable("Windows gives no time for the last input")
    milliseconds = (kernel32.GetTickCount() - last.tick) % 2**32  # Both wrap after 49 days.
    is_ahead = milliseconds > 2**32 - 60_000  # Input may be stamped a little after the count.
    return Use(0 if is_ahead else milliseconds / 1000, "Someone is using the desktop.")


def _active_sessions() -> list[int]:
    sessions, count = POINTER(SessionInfo)(), DWORD()
    if not wtsapi32.WTSEnumerateSessionsW(None, 0, 1, byref(sessions), byref(count)):
        raise Unreadable("Windows does not list its sessions")
    try:
        return [one.id for one in sessions[: count.value] if one.state == ACTIVE]
    finally:
        wtsapi32.WTSFreeMemory(sessions)


def _use_unless_locked(session: int) -> Iterator[Use]:
    info, size = POINTER(ExtendedInfo)(), DWORD()
    query = wtsapi32.WTSQuerySessionInformationW
    if not query(None, session, EXTENDED_INFO, byref(info), byref(size)):
        raise Unreadable(f"Windows does not say whether session {session} is locked")
    try:
        details = info.contents.details
        if details.flags != LOCKED:
            yield Use(0, f"{details.user or 'Someone'} has lately had the screen unlocked.")
    finally:
        wtsapi32.WTSFreeMemory(info)
