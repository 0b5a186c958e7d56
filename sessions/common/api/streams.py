"""Bodies of any size, in and out, with a few blocks in memory and nothing spooled."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from asgiref.sync import sync_to_async
from django.http import HttpRequest, StreamingHttpResponse

from sessions.common.api.bodies import Message, Receive
from sessions.common.errors import TooLarge
from sessions.common.queries import release_connection

STREAMED_PATH = re.compile(r"/api/v1/(manifests|transfers)/")
SCOPE_KEY = "farmsite.body"
BLOCK = 2**20
BLOCKS_AHEAD = 4
LONGEST_SILENCE = 60  # A sender that vanishes closes no socket.


class _Body:
    """Nothing is received until the view asks, by which time it knows who is sending."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._loop = asyncio.get_running_loop()
        self._blocks: asyncio.Queue[bytes] = asyncio.Queue(BLOCKS_AHEAD)
        self._pump: asyncio.Task[None] | None = None

    def read(self) -> bytes:
        """On the view's thread. Empty at the end, whether that was meant or a cut."""
        return asyncio.run_coroutine_threadsafe(self._next(), self._loop).result()

    def close(self) -> None:
        if self._pump:
            self._pump.cancel()
        with suppress(asyncio.QueueFull):
            self._blocks.put_nowait(b"")  # When the server stops, a view may still be waiting.

    async def _next(self) -> bytes:
        self._pump = self._pump or asyncio.create_task(self._fill())
        if self._pump.done() and self._blocks.empty():
            return b""
        return await self._blocks.get()

    async def _fill(self) -> None:
        more = True
        while more:
            pieces, size = [], 0
            while more and size < BLOCK:
                try:
                    async with asyncio.timeout(LONGEST_SILENCE):
                        message = await self._receive()
                except TimeoutError:
                    message = {}
                pieces.append(message.get("body", b""))
                size += len(pieces[-1])
                more = message.get("more_body", False)
            if size:
                await self._blocks.put(b"".join(pieces))
        await self._blocks.put(b"")


class StreamedBodies:
    """ASGI middleware. Django would spool a whole upload before its view could refuse or keep any.

    So Django is given an empty body, and the view takes the real one from `body_blocks`.
    """

    def __init__(self, application: Callable[..., Awaitable[None]]) -> None:
        self.application = application

    async def __call__(self, scope: Message, receive: Receive, send: Any) -> None:
        if scope["method"] not in ("POST", "PUT") or not STREAMED_PATH.search(scope["path"]):
            await self.application(scope, receive, send)
            return
        body, answering = _Body(receive), asyncio.Event()
        empty: list[Message] = [{"type": "http.request"}]

        async def receive_nothing() -> Message:
            if empty:
                return empty.pop()
            await answering.wait()  # Until then, a cut is for the view to find.
            while (message := await receive())["type"] != "http.disconnect":
                pass
            return message

        async def answer(message: Message) -> None:
            await send(message)
            if not answering.is_set():
                body.close()
                answering.set()

        try:
            await self.application({**scope, SCOPE_KEY: body}, receive_nothing, answer)
        finally:
            body.close()


def body_blocks(request: HttpRequest) -> Iterator[bytes]:
    """The view holds no database connection while it waits for them."""
    release_connection()
    body = getattr(request, "scope", {}).get(SCOPE_KEY)
    return iter(body.read if body else partial(request.read, BLOCK), b"")


def whole_body(request: HttpRequest, most: int) -> bytes:
    refusal = TooLarge(f"This request's body may be {most // 2**20} MB at most.")
    if int(request.META.get("CONTENT_LENGTH") or 0) > most:
        raise refusal
    blocks, size = [], 0
    for block in body_blocks(request):
        blocks.append(block)
        if (size := size + len(block)) > most:
            raise refusal
    return b"".join(blocks)


class DownloadResponse(StreamingHttpResponse):
    """Under ASGI, Django would read all of a plain iterator into memory first.

    The first block is read at once, so that a file which cannot be read gets a proper refusal.
    """

    def __init__(self, blocks: Iterable[bytes], **options: Any) -> None:
        release_connection()
        rest = _joined(blocks)
        super().__init__(_after(next(rest, b""), rest), **options)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        next_block = sync_to_async(partial(next, iter(self), b""))
        await sync_to_async(release_connection)()  # Middleware may have taken one again.
        while block := await next_block():
            yield block


def _joined(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Small pieces as blocks, since each costs a hop between threads."""
    block, size = [], 0
    for piece in pieces:
        block.append(piece)
        size += len(piece)
        if size >= BLOCK:
            yield b"".join(block)
            block, size = [], 0
    yield b"".join(block)


def _after(first: bytes, rest: Iterator[bytes]) -> Iterator[bytes]:
    yield first
    yield from rest
