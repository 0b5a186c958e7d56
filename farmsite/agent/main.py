"""Runs an agent until a signal or a refusal ends it."""

import asyncio
import gc
import logging
import os
import signal

from farmsite.agent.config import Config
from farmsite.agent.host import Host
from farmsite.agent.link import Link
from farmsite.agent.machine import Machine

logger = logging.getLogger(__name__)


async def _run(config: Config) -> None:
    loop = asyncio.get_running_loop()
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, signals.put_nowait, number)
    host = Host(Machine(config))
    link = Link(host)
    if os.geteuid() == 0 and config.run_as is None:
        logger.warning("Frames run as root. Give --run-as to run them as another account.")
    host.adopt()
    gc.freeze()

    async def obey_signal() -> None:
        if await signals.get() == signal.SIGINT:
            await host.shut_down()
        elif host.machine.running:
            logger.info("Leaving %d frames running for the next agent.", len(host.machine.running))

    work = (link.run(), host.watch_disk(), host.thumbnails.run(), obey_signal())
    tasks = [asyncio.create_task(each) for each in work]
    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    done.pop().result()


def run(config: Config) -> None:
    """Raises `AgentError` if the agent cannot start, or the server refuses it."""
    logging.basicConfig(format="%(asctime)s agent: %(message)s", datefmt="%H:%M:%S", level="INFO")
    asyncio.run(_run(config))
