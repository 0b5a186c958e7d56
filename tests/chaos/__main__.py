"""The long chaos run, which `scripts/chaos` starts."""

import argparse
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.chaos.judge import CHECKS
from tests.chaos.run import LONG, SHORT, Chaos


def main():
    parser = argparse.ArgumentParser(
        "scripts/chaos", description="Render 35,000 frames through 100 faults on a private farm."
    )
    parser.add_argument("--seed", type=int, default=1, help="fixes the jobs and the faults")
    parser.add_argument("--short", action="store_true", help="the form that the tests run")
    options = parser.parse_args()
    if sys.platform != "linux":
        parser.error("the chaos run needs Linux")

    folder = Path(tempfile.mkdtemp(prefix="farmsite-chaos-"))
    say = partial(print, flush=True)
    say(f"Seed {options.seed}. Unless the run passes, its marks and logs stay in {folder}.")
    began = time.monotonic()
    findings, figures = Chaos(folder, options.seed, SHORT if options.short else LONG, say).run()
    for check in CHECKS:
        found = findings.get(check.__name__, [])
        say(f"{check.__name__.replace('_', ' ')}: {f'FAILED, {len(found)}' if found else 'ok'}")
        for finding in found[:10]:
            say(f"    {finding}")
    counts = ", ".join(f"{count:,} {name}" for name, count in figures.items())
    verdict = "FAILED" if findings else "passed"
    say(f"Seed {options.seed} {verdict} in {time.monotonic() - began:.0f} s: {counts}.")
    if not findings:
        shutil.rmtree(folder)
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main())
