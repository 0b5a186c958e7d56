"""The connection to the server, made again for as long as the agent lives."""

import asyncio
import itertools
import logging
import random
import secrets
import time
from urllib.parse import urlsplit

import orjson
from websockets.asyncio.client import ClientConnection
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.uri import parse_uri

from farmsite import __version__
from farmsite.agent.attempts.logs import plain_line
from farmsite.agent.config import AgentError
from farmsite.agent.files.server import Login
from farmsite.agent.link.host import AgentHost
from farmsite.agent.link.trust import Trust
from farmsite.client import Untrusted
from farmsite.client.trust import refuse_clear
from sessions import protocol

logger = logging.getLogger(__name__)

OPEN_SECONDS = 10
# A proxy may offer a frozen server again, so the first tries after leaving one are brief.
BRIEF_TRIES, BRIEF_SECONDS = 8, 2
LONGEST_PONG_SECONDS = 10
ANSWER_SECONDS = 3  # A server answers a heartbeat at once, and a result within 2 s.
WELCOME_SECONDS = 30
EARLY_SECONDS = 120  # For this long into an outage, tries are at most 2 s apart.


def socket_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        scheme = {"http": "ws", "https": "wss"}[parts.scheme]
        address = f"{scheme}://{parts.netloc}{parts.path.rstrip('/')}/ws/agent/"
        parse_uri(address)
        refuse_clear(url)
    except Untrusted as error:
        raise AgentError(str(error)) from None
    except (KeyError, ValueError, WebSocketException):
        raise AgentError(
            f"FARM_URL holds {url!r}, which is not an address such as https://farm:8000."
        ) from None
    return address


class ServerLink:
    def __init__(self, host: AgentHost) -> None:
        self.host = host
        self._addresses = {url: socket_url(url) for url in host.machine.config.urls}
        self._trust = Trust(host.machine.config)
        config, secret = host.machine.config, host.machine.runner.home.secret
        credential = protocol.host_credential(config.name, secret)
        self._tokens = tuple(filter(None, ["" if config.ephemeral else credential, config.token]))
        # Only a host's own token opens files: a burst agent's, or else what enrolling gave it.
        self._file_tokens = (config.token, credential) if config.ephemeral else self._tokens
        self._untrusted: set[str] = set()
        self._has_connected = False
        self._instance = secrets.token_hex(8)
        self._patience = float(OPEN_SECONDS)
        self._brief_tries = 0
        self._asked_at = 0.0
        self._is_unanswered = asyncio.Event()
        self._failures = 0
        self._lost_at = time.monotonic()

    async def run(self) -> None:
        """Ends only with an `AgentError`, when the server refuses this agent or is not its farm."""
        for url in itertools.cycle(self._addresses):
            try:
                await self._serve(url)
            except Untrusted as error:
                self._distrust(url, error)
            except (OSError, EOFError, WebSocketException, orjson.JSONDecodeError) as error:
                if self._failures < len(self._addresses):
                    logger.warning(
                        "Cannot reach %s (%s). Check FARM_URL and the server; frames keep running "
                        "and the agent keeps trying.",
                        url,
                        str(error) or "no answer",
                    )
            self._failures += 1
            longest = 2 if time.monotonic() - self._lost_at < EARLY_SECONDS else 5
            pause = min(0.1 * 2 ** min(self._failures, 6), longest) / len(self._addresses)
            await asyncio.sleep(pause * random.uniform(0.3, 1))

    def _distrust(self, url: str, refusal: Untrusted) -> None:
        """At the start it is a mistake. Later it may pass, like a hotel's sign-in page."""
        is_news = url not in self._untrusted
        self._untrusted.add(url)
        if not self._has_connected and self._untrusted == self._addresses.keys():
            raise AgentError(str(refusal)) from None
        if is_news:
            logger.warning("%s Frames keep running and the agent keeps trying.", refusal)

    async def _sign_in(self, url: str) -> ClientConnection:
        """With the host's own credential or, where the farm does not know it, the token."""
        is_brief, self._brief_tries = self._brief_tries > 0, self._brief_tries - 1
        config = self.host.machine.config
        for token in self._tokens:
            try:
                return await self._connect(url, token, is_brief)
            except InvalidStatus as error:
                if error.response.status_code not in (401, 403):
                    raise
        problem = "refused the token" if config.token else f"has not enrolled {config.name}"
        raise AgentError(
            f"{url} {problem}. On the server, run `farm token --agent`, and set FARM_TOKEN to "
            "what it prints."
        )

    async def _connect(self, url: str, token: str, is_brief: bool) -> ClientConnection:
        return await self._trust.open(
            url,
            self._addresses[url],
            additional_headers={"Authorization": f"Bearer {token}"},
            compression=None,
            proxy=None,
            open_timeout=BRIEF_SECONDS if is_brief else self._patience,
            ping_interval=None,
            max_size=None,  # Refusing large orders would only bring them again.
        )

    async def _serve(self, url: str) -> None:
        socket = await self._sign_in(url)
        try:
            async with asyncio.timeout(WELCOME_SECONDS):
                hello = {**self.host.hello(), "instance": self._instance}
                await socket.send(orjson.dumps(hello), text=True)
                answer = orjson.loads(await socket.recv(decode=False))
                while answer["type"] not in ("welcome", "refusal"):  # From a newer server.
                    answer = orjson.loads(await socket.recv(decode=False))
            if answer["type"] == "refusal":
                raise AgentError(f"{url} refused this agent: {plain_line(answer['reason'])}")
            logger.info("Connected to %s as %s.", url, self.host.machine.config.name)
            if (release := answer.get("version", __version__)) != __version__:
                logger.info("The server is Farmsite %s, and this agent %s.", release, __version__)
            self.host.machine.url = url
            fingerprint = self._trust.pinned_on(socket)
            self.host.machine.depot.login = Login(url, self._file_tokens, fingerprint)
            self._trust.remember()
            self._untrusted.discard(url)
            self._brief_tries, self._has_connected = 0, True
            await self._converse(socket, answer)
        finally:
            socket.transport.abort()  # A closing handshake would wait for a frozen server.

    async def _converse(self, socket: ClientConnection, welcome: protocol.Welcome) -> None:
        self._patience = min(max(welcome["host_timeout"] / 5, 2), 20)
        self._is_unanswered.clear()
        self.host.connected(welcome)
        tasks = [
            asyncio.create_task(self._receive(socket)),
            asyncio.create_task(self._send(socket)),
            asyncio.create_task(self._beat(welcome["heartbeat_interval"])),
            asyncio.create_task(self._ping(socket)),
        ]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            errors = [task.exception() for task in done]
            raise errors[0] or ConnectionError()
        finally:
            for task in tasks:
                task.cancel()
            self.host.disconnected()

    async def _receive(self, socket: ClientConnection) -> None:
        while True:
            message = orjson.loads(await socket.recv(decode=False))
            self._is_unanswered.clear()
            if message["type"] == "refusal":
                raise AgentError(f"The server refused this agent: {plain_line(message['reason'])}")
            if message["type"] == "orders":
                self._failures, self._lost_at = 0, time.monotonic()
                self.host.obey(message)

    async def _send(self, socket: ClientConnection) -> None:
        while True:
            await self.host.has_news.wait()
            await self.host.let_news_gather()
            if report := self.host.take_report():
                if "heartbeat" in report or "results" in report:
                    self._expect_answer()
                await socket.send(orjson.dumps(report), text=True)
            await asyncio.sleep(0)

    async def _beat(self, interval: float) -> None:
        while True:
            await asyncio.sleep(interval)
            self._expect_answer()  # Here too, as a frozen server may have blocked the sending.
            self.host.request_heartbeat()

    def _expect_answer(self) -> None:
        if not self._is_unanswered.is_set():
            self._asked_at = time.monotonic()
            self._is_unanswered.set()

    async def _ping(self, socket: ClientConnection) -> None:
        """Only a server that owes an answer is asked. One that waits for its database pongs."""
        while True:
            await self._is_unanswered.wait()
            due_at = self._asked_at + min(ANSWER_SECONDS, self._patience)
            if (left := due_at - time.monotonic()) > 0:
                await asyncio.sleep(left)
                continue
            self._asked_at = time.monotonic()
            try:
                async with asyncio.timeout(min(LONGEST_PONG_SECONDS, self._patience)):
                    await (await socket.ping())
            except TimeoutError:
                self._brief_tries = BRIEF_TRIES
                raise ConnectionError("it stopped answering") from None
