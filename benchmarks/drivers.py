"""How soon a grant reaches a waiting driver: `python -m benchmarks.drivers`."""

import statistics
import time

from benchmarks.harness import real_farm, seconds, show
from farmsite.client import Client, DriverSession

SAMPLES = 21
BYSTANDERS = 20
TARGET_MS = 100


def milliseconds_to_grant(session: DriverSession) -> float:
    """From before the request is sent until the driver holds the event."""
    time.sleep(0.2)
    elapsed = seconds(lambda: (session.request(1), session.next_event(10)))
    session.release(1)
    return elapsed * 1000


def main() -> None:
    with real_farm() as farm:
        farm.add_agent("bench", cores=16)
        client = Client(farm.url, farm.token())
        others = [client.session(f"idle {n}") for n in range(BYSTANDERS)]
        with client.session("bench") as session:
            samples = [milliseconds_to_grant(session) for _ in range(SAMPLES)]
        for other in others:
            other.end()
        show(f"Request to grant, beside {BYSTANDERS} waiting drivers", samples, "ms")
    if statistics.median(samples) > TARGET_MS:
        raise SystemExit(f"The target is {TARGET_MS} ms.")


if __name__ == "__main__":
    main()
