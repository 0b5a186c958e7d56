"""Runs an agent until a signal or a refusal ends it."""

import asyncio
import gc
import logging
import signal
from contextlib import nullcontext
from dataclasses import replace

from farmsite.agent.attempts.machine import Machine
from farmsite.agent.config import Config
from farmsite.agent.link.connection import ServerLink
from farmsite.agent.link.host import AgentHost
from farmsite.agent.runner.home import temporary_home

logger = logging.getLogger(__name__)


async def _run(config: Config) -> None:
    machine = Machine(config)
    host = AgentHost(machine)
    link = ServerLink(host)
    if cure := machine.runner.platform.accounts.admins_only:
        logger.warning("This host takes only admins' work. To change that: %s.", cure)
    await host.roster.adopt()
    following = asyncio.create_task(machine.runner.serve())
    gc.freeze()

    async def obey_signal() -> None:
        number = await machine.runner.platform.signals.get()
        if config.ephemeral:
            logger.info("Leaving on signal %d.", number)
        elif number == signal.SIGINT:
            await host.shut_down()
        elif machine.admitted:
            logger.info("Leaving %d frames running for the next agent.", len(machine.admitted))

    await machine.workstation.read()  # First, so that no frame starts under its owner's hands.
    work = [link.run(), host.watch_disk(), host.thumbnails.run(), obey_signal()]
    work += [machine.inventory.run(), machine.workstation.run(), machine.depot.run()]
    tasks = [asyncio.create_task(each) for each in work]
    done, _ = await asyncio.wait([*tasks, following], return_when=asyncio.FIRST_COMPLETED)
    if config.ephemeral:
        # It hangs up first. The batch system, and not this agent, knows why the frames must stop.
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await host.shut_down()
    if not machine.admitted:
        machine.runner.platform.tidy_up()
    done.pop().result()


def run(config: Config) -> None:
    """Raises `AgentError` if the agent cannot start, or the server refuses it."""
    logging.basicConfig(format="%(asctime)s agent: %(message)s", datefmt="%H:%M:%S", level="INFO")
    with temporary_home(config.home) if config.ephemeral else nullcontext(config.home) as home:
        asyncio.run(_run(replace(config, home=home)))
