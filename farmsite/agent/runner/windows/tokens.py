"""The access tokens that frames run with, and the permissions that go with them.

A sandboxed frame has a restricted token at low integrity, as a browser's GPU process does. It may
use only what both the agent's account and every user may, and what names its submitter's own SID.
Low integrity keeps it out of the agent's memory, and the owner's programs.
"""

import hashlib
import struct
import winreg
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any, NamedTuple

import ntsecuritycon as rights
import pywintypes
import win32api
import win32con
import win32file
import win32profile
import win32security as security
import win32service

from farmsite.agent.runner.environment import INHERITED
from farmsite.agent.runner.windows.jobs import os_errors

EVERYONE, AUTHENTICATED, RESTRICTED, USERS = "S-1-1-0", "S-1-5-11", "S-1-5-12", "S-1-5-32-545"
# Administrators, Power Users and Backup Operators; then a local account that is an administrator.
POWERFUL = ("S-1-5-32-544", "S-1-5-32-547", "S-1-5-32-551", "S-1-5-114")
LOW_INTEGRITY = "S-1-16-4096"
LOW_LABEL = "S:(ML;OICI;NW;;;LW)"
INHERIT = security.OBJECT_INHERIT_ACE | security.CONTAINER_INHERIT_ACE
READ = rights.FILE_GENERIC_READ | rights.FILE_GENERIC_EXECUTE
MODIFY = READ | rights.FILE_GENERIC_WRITE | rights.DELETE
# To connect to a window station, without its clipboard or its screen.
USE_STATION = (
    win32con.WINSTA_READATTRIBUTES | win32con.WINSTA_ACCESSGLOBALATOMS | win32con.READ_CONTROL
)
DACL, LABEL = security.DACL_SECURITY_INFORMATION, security.LABEL_SECURITY_INFORMATION

_sid = security.ConvertStringSidToSid
_text = security.ConvertSidToStringSid


class WindowsAccount(NamedTuple):
    """With neither a `sandbox` nor a `name`, the agent's own."""

    sandbox: str = ""  # The SID that stands for one of the farm's users.
    name: str = ""
    password: str = ""


OWN = WindowsAccount()


class Rights(NamedTuple):
    token: Any  # None for the agent's own.
    user: str  # The SID of its Windows account.
    desktop: str | None
    environment: dict[str, str]
    keep: Any = None  # Its desktop or its profile, which last as long as their handles.


def sandbox_of(secret: str, user_id: int) -> WindowsAccount:
    numbers = struct.unpack_from("4I", hashlib.sha256(f"{secret} {user_id}".encode()).digest())
    return WindowsAccount(sandbox="S-1-5-21-{}-{}-{}-{}".format(*numbers))


def _own_token() -> Any:
    return security.OpenProcessToken(win32api.GetCurrentProcess(), security.TOKEN_ALL_ACCESS)


def _user_of(token: Any) -> str:
    return str(_text(security.GetTokenInformation(token, security.TokenUser)[0]))


def _descriptor(text: str) -> Any:
    return security.ConvertStringSecurityDescriptorToSecurityDescriptor(text, 1)


def _acl(*sids: str, inherit: str = "", access: str = "GA") -> str:
    """All rights for those, the system and the administrators, and none for anyone else."""
    return "D:P" + "".join(f"(A;{inherit};{access};;;{sid})" for sid in ("SY", "BA", *sids))


@cache
def rights_of(account: WindowsAccount) -> Rights:
    """Raises OSError."""
    with os_errors():
        if account.name:
            return _log_on(account)
        if account.sandbox:
            return _restrict(account.sandbox)
        return Rights(None, _user_of(_own_token()), None, INHERITED)


def _log_on(account: WindowsAccount) -> Rights:
    domain, _, name = account.name.rpartition("\\")
    kind, provider = win32con.LOGON32_LOGON_INTERACTIVE, win32con.LOGON32_PROVIDER_DEFAULT
    domain_or_local = domain or (None if "@" in name else ".")
    token = security.LogonUser(name, domain_or_local, account.password, kind, provider)
    profile = win32profile.LoadUserProfile(token, {"UserName": name, "Flags": 1})  # No dialogs.
    environment = win32profile.CreateEnvironmentBlock(token, False)
    # An empty desktop's name gives the logon a window station of its own.
    return Rights(token, _user_of(token), "", environment, profile)


def _restrict(sid: str) -> Rights:
    own = _own_token()
    user, groups = _user_of(own), security.GetTokenInformation(own, security.TokenGroups)
    # The logon's own SID opens the session's folder of named events and mutexes.
    logons = [_text(group) for group, _ in groups if _text(group).startswith("S-1-5-5-")]
    allowed = [
        (_sid(each), 0) for each in (EVERYONE, AUTHENTICATED, USERS, RESTRICTED, sid, *logons)
    ]
    denied = [(_sid(each), 0) for each in POWERFUL]
    token = security.CreateRestrictedToken(
        own, security.DISABLE_MAX_PRIVILEGE, denied, None, allowed
    )
    # What it makes, such as its processes, is closed to other users' frames.
    acl = _descriptor(_acl(user, sid)).GetSecurityDescriptorDacl()
    security.SetTokenInformation(token, security.TokenDefaultDacl, acl)
    security.SetKernelObjectSecurity(token, DACL, _descriptor(_acl(user, sid)))
    label = (_sid(LOW_INTEGRITY), security.SE_GROUP_INTEGRITY)
    security.SetTokenInformation(token, security.TokenIntegrityLevel, label)
    name, desktop = _desktop(user, sid)
    return Rights(token, user, name, INHERITED, desktop)


def _desktop(user: str, sid: str) -> tuple[str, Any]:
    """Its own, from which it can neither see the owner's windows nor send them keys."""
    current = win32service.GetProcessWindowStation()
    station_name = win32service.GetUserObjectInformation(current, win32con.UOI_NAME)
    access = win32con.READ_CONTROL | win32con.WRITE_DAC
    station = win32service.OpenWindowStation(station_name, False, access)
    _allow(security.GetSecurityInfo, security.SetSecurityInfo, int(station), sid, USE_STATION)
    attributes = pywintypes.SECURITY_ATTRIBUTES()
    attributes.SECURITY_DESCRIPTOR = _descriptor(_acl(user, sid) + "S:(ML;;NW;;;LW)")
    attributes.bInheritHandle = False
    name = f"farmsite-{sid}"
    desktop = win32service.CreateDesktop(name, 0, win32con.GENERIC_ALL, attributes)
    return f"{station_name}\\{name}", desktop


def _allow(read: Any, write: Any, target: str | int, sid: str, access: int) -> None:
    """Adds to the permissions of a folder or a window station, unless they already say so."""
    is_folder = isinstance(target, str)
    kind = security.SE_FILE_OBJECT if is_folder else security.SE_WINDOW_OBJECT
    if (acl := read(target, kind, DACL).GetSecurityDescriptorDacl()) is None:  # Open to all.
        return
    for (sort, _), mask, *_, holder in map(acl.GetAce, range(acl.GetAceCount())):
        if (sort, mask & access, _text(holder)) == (rights.ACCESS_ALLOWED_ACE_TYPE, access, sid):
            return
    acl.AddAccessAllowedAceEx(security.ACL_REVISION_DS, INHERIT * is_folder, access, _sid(sid))
    write(target, kind, DACL, None, None, acl, None)


def _label_low(folder: str) -> None:
    label = _descriptor(LOW_LABEL).GetSecurityDescriptorSacl()
    access = win32con.READ_CONTROL | win32con.WRITE_OWNER | rights.FILE_LIST_DIRECTORY
    sharing = win32con.FILE_SHARE_READ | win32con.FILE_SHARE_WRITE | win32con.FILE_SHARE_DELETE
    how = (sharing, None, win32con.OPEN_EXISTING, win32con.FILE_FLAG_BACKUP_SEMANTICS, None)
    with closing(win32file.CreateFile(folder, access, *how)) as handle:
        security.SetSecurityInfo(handle, security.SE_FILE_OBJECT, LABEL, None, None, None, label)


def make_private(folder: str, account: WindowsAccount = OWN) -> None:
    """Closes a folder to all but the agent and that account."""
    sids = filter(None, [rights_of(OWN).user, rights_of(account).user, account.sandbox])
    with os_errors():
        acl = _descriptor(_acl(*sids, inherit="OICI", access="FA")).GetSecurityDescriptorDacl()
        what = DACL | security.PROTECTED_DACL_SECURITY_INFORMATION
        security.SetNamedSecurityInfo(folder, security.SE_FILE_OBJECT, what, None, None, acl, None)
        if account.sandbox:
            _label_low(folder)


def let_users_read(folder: str) -> None:
    with os_errors():
        _allow(security.GetNamedSecurityInfo, security.SetNamedSecurityInfo, folder, USERS, READ)


def let_sandboxes_write(folder: str) -> None:
    named = (security.GetNamedSecurityInfo, security.SetNamedSecurityInfo)
    with os_errors():
        _allow(*named, folder, RESTRICTED, MODIFY)
        _label_low(folder)


def allow_unc_workdirs(account: WindowsAccount) -> None:
    """Or cmd would leave a workdir such as \\\\nas\\proj, and run the command in C:\\Windows."""
    path = rf"{rights_of(account).user}\Software\Microsoft\Command Processor"
    with winreg.CreateKey(winreg.HKEY_USERS, path) as key:
        winreg.SetValueEx(key, "DisableUNCCheck", 0, winreg.REG_DWORD, 1)


@contextmanager
def acting_as(account: WindowsAccount) -> Iterator[None]:
    """This thread meets files as the account does."""
    if (token := rights_of(account).token) is None:
        yield
        return
    with os_errors():
        security.ImpersonateLoggedOnUser(token)
    try:
        yield
    finally:
        security.RevertToSelf()
