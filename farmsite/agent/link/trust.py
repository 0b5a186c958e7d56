"""Opens the socket only to the farm: the token is sent once the certificate has been checked."""

import ssl
from contextlib import suppress
from functools import cached_property
from typing import Any

from websockets.asyncio.client import ClientConnection, connect

from farmsite.agent.config import Config
from farmsite.client.trust import (
    OWN_CERTIFICATE,
    fingerprint_context,
    fingerprint_of,
    peer_fingerprint,
    wrong_certificate,
)


class _Direct(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """A redirect is not followed: it could lead the token anywhere."""
        return exc


class Trust:
    def __init__(self, config: Config) -> None:
        # An enrolled host needs no token, so its home keeps the fingerprint.
        self._file, self._kept = config.home / "fingerprint", ""
        with suppress(OSError, ValueError):
            self._kept = self._file.read_text(encoding="ascii").strip()
        self._fingerprint = fingerprint_of(config.token) or self._kept

    @cached_property
    def _authorities(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    async def open(self, url: str, address: str, **options: Any) -> ClientConnection:
        """`address` is the socket of the farm at `url`. Raises `Untrusted` if that is another's."""
        if address.startswith("ws://"):
            return await _Direct(address, **options)
        try:
            return await _Direct(address, ssl=self._authorities, **options)
        except ssl.SSLCertVerificationError as error:
            fingerprint = self._fingerprint
            refusal = wrong_certificate(url, fingerprint, error)
        if not fingerprint:
            raise refusal

        class Checked(ClientConnection):
            async def handshake(self, *args: Any, **kwargs: Any) -> None:
                secure = self.transport.get_extra_info("ssl_object")
                if peer_fingerprint(secure) != fingerprint:
                    raise refusal
                await super().handshake(*args, **kwargs)

        return await _Direct(
            address,
            ssl=fingerprint_context(),
            server_hostname=OWN_CERTIFICATE,
            create_connection=Checked,
            **options,
        )

    def pinned_on(self, socket: ClientConnection) -> str:
        """The fingerprint, if the farm shows that certificate on this socket."""
        secure = socket.transport.get_extra_info("ssl_object")
        is_pinned = secure and peer_fingerprint(secure) == self._fingerprint
        return self._fingerprint if is_pinned else ""

    def remember(self) -> None:
        """Call once the farm has welcomed this agent."""
        if self._fingerprint != self._kept:
            with suppress(OSError):  # On a full disk, the next connection tries again.
                self._file.write_text(self._fingerprint, encoding="ascii")
                self._kept = self._fingerprint
