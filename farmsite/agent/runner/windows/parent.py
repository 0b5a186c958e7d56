"""The frames' parent as a program: `python -m ... HOME NAME [ephemeral]`.

It listens on loopback, and leaves its address in the home. There too are two keys, by which it and
an agent know each other: every process on the machine can reach the port.
"""

import asyncio
import hmac
import secrets
import shutil
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import orjson
import win32api
import win32con

from farmsite.agent.runner.parent.core import Parent
from farmsite.agent.runner.parent.messages import Ending, Message
from farmsite.agent.runner.windows.frames import Frames
from farmsite.home import write_private

KEY_CHARACTERS = 64
PATIENCE_SECONDS = 60
LONGEST_MESSAGE_BYTES = 64 * 1024 * 1024
MOST_UNSENT_BYTES = 1024 * 1024


class WindowsParent:
    def __init__(self, home: Path, name: str, is_ephemeral: bool) -> None:
        self._address, self._is_ephemeral = home / "parents" / name, is_ephemeral
        self._agent_key, self._own_key = (secrets.token_hex(KEY_CHARACTERS // 2) for _ in range(2))
        self._agent: asyncio.StreamWriter | None = None
        self._news = asyncio.Event()
        loop = asyncio.get_running_loop()

        def call_soon(work: Callable[[], None]) -> None:
            loop.call_soon_threadsafe(self._do, work)

        def on_exit(uuid: str, ending: Ending) -> None:
            call_soon(partial(self._parent.exited, uuid, ending))

        self._parent: Parent = Parent(
            name, str(home / "frames"), Frames(on_exit, call_soon), self._send
        )

    async def run(self) -> None:
        listener = socket.socket()
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
        listener.bind(("127.0.0.1", 0))
        await asyncio.start_server(self._serve, sock=listener, limit=LONGEST_MESSAGE_BYTES)
        port = listener.getsockname()[1]
        write_private(self._address, f"{port} {self._agent_key} {self._own_key}")
        pause: float | None = PATIENCE_SECONDS  # For its own agent to connect.
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), pause)
            self._news.clear()
            pause = self._parent.tick()
            if self._parent.is_done:
                break
        with suppress(OSError):
            self._address.unlink()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError, EOFError):
                key = await asyncio.wait_for(reader.readexactly(KEY_CHARACTERS), PATIENCE_SECONDS)
                if not hmac.compare_digest(key, self._agent_key.encode()):
                    return
                writer.write(self._own_key.encode())
                self._agent = writer
                self._parent.greet_agent()
                while True:
                    self._parent.obey(orjson.loads(await reader.readuntil()))
                    self._news.set()
        finally:
            writer.close()
            if self._agent is writer:
                self._agent, self._parent.has_agent = None, False
                if self._is_ephemeral:
                    self._parent.kill_all()
                self._news.set()

    def _send(self, message: Message) -> None:
        if self._agent is None:
            return
        is_behind = self._agent.transport.get_write_buffer_size() > MOST_UNSENT_BYTES
        if not (is_behind and message["type"] == "usage"):
            self._agent.write(orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE))

    def _do(self, work: Callable[[], None]) -> None:
        work()
        self._news.set()


async def main(home: str, name: str, *flags: str) -> None:
    # Frames inherit both: they heed Ctrl-C, and a missing DLL or a crash opens no dialog.
    win32api.SetConsoleCtrlHandler(None, False)
    win32api.SetErrorMode(win32con.SEM_FAILCRITICALERRORS | win32con.SEM_NOGPFAULTERRORBOX)
    await WindowsParent(Path(home), name, "ephemeral" in flags).run()
    if "ephemeral" in flags:
        shutil.rmtree(home, ignore_errors=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
