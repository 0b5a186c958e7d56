"""The dashboard with 5,000 jobs and 2,000 hosts: `python -m benchmarks.dashboard`."""

import asyncio
import json
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from playwright.sync_api import Page
from websockets.asyncio.client import connect

from benchmarks.harness import real_farm, seconds, show
from benchmarks.studio import host_facts, use_database
from tests.support.browser import chromium
from tests.support.farm import Farm

JOBS, ACTIVE_JOBS, HOSTS, WATCHERS = 5000, 500, 2000, 50
UNTIL_SHOWN = """async name => {
    while (!document.body.textContent.includes(name)) await new Promise(go => setTimeout(go, 20));
}"""


def fill() -> int:
    """Hosts that are busy on paper, a history of finished jobs, and a half-done huge one."""
    from django.db import connection

    from tests.support import ledger

    for index in range(HOSTS):
        facts = host_facts(index)
        ledger.add_host(cores=facts.pop("millicores") / 1000, **facts)
    wide = {"min_cores": 16, "tags": ["linux"]}
    for index in range(JOBS - 1):
        frames = "1-2" if index < JOBS - ACTIVE_JOBS else "1-100"
        ledger.submit({"frames": frames, **wide}, name=f"shot {index}")
        if index == JOBS - ACTIVE_JOBS - 1:
            ledger.run_to_end()
    huge = ledger.submit({"frames": "1-100000", **wide}, name="huge", priority=60)
    for _ in range(10):
        ledger.finish(ledger.live_grants(), peak_memory=2**30, run_time=600)
    for grant in ledger.live_grants():
        ledger.report(grant, "started")
    ledger.cycle()
    # No agent will speak for these hosts.
    connection.cursor().execute("UPDATE farm_sessions_presence SET seen_at = now() + '1 hour'")
    connection.cursor().execute("VACUUM ANALYZE")
    return huge.pk


def time_pages(farm: Farm, page: Page, paths: list[str]) -> None:
    for path in paths:
        url = farm.url + path
        assert page.request.get(url).ok, path
        served = statistics.median(seconds(partial(page.request.get, url)) for _ in range(5))
        usable = statistics.median(seconds(partial(page.goto, url)) for _ in range(3))
        print(
            f"{path}: served in {served * 1000:.0f} ms, loaded in {usable * 1000:.0f} ms",
            flush=True,
        )


def time_changes(farm: Farm, page: Page, job: int) -> None:
    for path in "/jobs/", f"/jobs/{job}/":
        page.goto(farm.url + path)
        samples = []
        for index in range(5):
            time.sleep(4)
            start = time.perf_counter()
            farm.patch(f"jobs/{job}/", {"name": (name := f"renamed {time.time_ns()} {index}")})
            page.evaluate(UNTIL_SHOWN, name)
            samples.append(1000 * (time.perf_counter() - start))
        show(f"A change is on screen at {path}", samples, "ms")


@contextmanager
def watching(farm: Farm, cookie: str, paths: list[str]) -> Iterator[None]:
    """Sockets that take updates as browsers do, without spending the two cores on drawing them."""

    async def watch(path: str) -> None:
        url = f"ws://127.0.0.1:{farm.port}/ws/dashboard/"
        headers = {"Cookie": cookie, "Origin": farm.url}
        async with connect(url, additional_headers=headers, max_size=None, proxy=None) as socket:
            await socket.send(json.dumps({"watch": path}))
            async for message in socket:
                if not str(message).startswith('{"type": "beat"'):
                    await socket.send('{"shown": true}')

    async def watch_all() -> None:
        tasks = [asyncio.create_task(watch(paths[n % len(paths)])) for n in range(WATCHERS)]
        await asyncio.to_thread(done.wait)
        still_open.extend(task for task in tasks if not task.done())

    done, still_open = threading.Event(), list[object]()
    thread = threading.Thread(target=lambda: asyncio.run(watch_all()))
    thread.start()
    try:
        time.sleep(5)
        yield
    finally:
        done.set()
        thread.join()
    assert len(still_open) == WATCHERS


def booking_rate(farm: Farm) -> float:
    layer = {"name": "true", "command": ["true"], "frames": "1-300", "tags": ["bench"]}
    job = farm.submit(layer, priority=100)["id"]  # Or the backlog would take the host.
    query = (
        "SELECT extract(epoch FROM ended_at - started_at) FROM farm_sessions_session WHERE id = %s"
    )
    while not (took := farm.sql(query, [job])[0][0]):
        time.sleep(1)
    return 300 / float(took)


def main() -> None:
    with real_farm() as farm:
        farm.stop()
        use_database(farm.home)
        from django.db import connection

        from farmsite.runtime.postgres import Cluster

        with Cluster(farm.home).running():
            huge = fill()
            connection.close()
        farm.start()
        paths = ["/", "/jobs/", f"/jobs/{huge}/", "/hosts/", "/limits/", "/rm/", "/handover/"]
        with chromium() as browser:
            page = browser.new_page(viewport={"width": 1400, "height": 900})
            page.goto(farm.sign_in_url())
            time_pages(farm, page, [*paths, f"/jobs/{huge}/pictures/", "/submit/"])
            time_pages(farm, page, ["/forecast/", "/usage/"])
            time_changes(farm, page, huge)
            cookie = "; ".join(f"{one['name']}={one['value']}" for one in page.context.cookies())
        farm.add_agent("bench", cores=16)
        ratios = []
        for _ in range(3):
            alone = booking_rate(farm)
            with watching(farm, cookie, paths[:5]):
                ratios.append(100 * booking_rate(farm) / alone)
            print(
                f"  {alone:.0f} frames/s alone, and {ratios[-1]:.0f}% of that watched", flush=True
            )
        show(f"Booking with {WATCHERS} dashboards open", ratios, "% of its rate without")


if __name__ == "__main__":
    main()
