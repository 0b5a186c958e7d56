"""Runs Farmsite, HyperQueue and xargs in turn: `python -m benchmarks.peers [--slurm]`."""

import argparse
import os
import socket
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.peers import systems
from benchmarks.peers.chart import draw
from benchmarks.peers.work import MEASURES, Measure, throughput

LOOPBACK_ONLY = 'ip link set lo up && ip address add 127.0.0.2/8 dev lo && exec "$@"'


def leave_the_network() -> None:
    """The peers listen on every interface, so start again where there is only loopback."""
    if len(socket.if_nameindex()) > 1 and "FARM_BENCHMARK_ISOLATED" not in os.environ:
        rights = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
        again = [sys.executable, "-m", "benchmarks.peers", *sys.argv[1:]]
        command = ["unshare", "--net", *rights, "sh", "-c", LOOPBACK_ONLY, "sh", *again]
        os.execvpe("unshare", command, os.environ | {"FARM_BENCHMARK_ISOLATED": "1"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--slurm", action="store_true", help="adds some minutes to each round")
    parser.add_argument("--chart", type=Path, help="where to write the SVG")
    options = parser.parse_args()
    leave_the_network()
    peers = {"Farmsite": systems.farmsite, "HyperQueue": systems.hyperqueue, "xargs": systems.xargs}
    peers |= {"Slurm": systems.slurm} if options.slurm else {}
    samples: dict[Measure, dict[str, list[float]]] = {one: defaultdict(list) for one in MEASURES}
    for _ in range(options.rounds):
        for name, start in peers.items():
            print(name, flush=True)
            with tempfile.TemporaryDirectory() as folder, start(Path(folder)) as peer:
                for measure in MEASURES:
                    if name != "xargs" or measure.take is throughput:
                        samples[measure][name].append(value := measure.take(peer, Path(folder)))
                        print(f"  {measure.title}: {value:,.4g} {measure.unit}", flush=True)
    medians = {
        measure: {name: statistics.median(values) for name, values in by_peer.items()}
        for measure, by_peer in samples.items()
    }
    print(f"\nMedians of {options.rounds}, and Farmsite's as a multiple of each:")
    for measure, values in medians.items():
        ours = values["Farmsite"]
        figures = (f"{name} {value:,.4g} ({ours / value:.2f})" for name, value in values.items())
        print(f"{measure.title}, {measure.unit}: {', '.join(figures)}")
    if options.chart:
        options.chart.write_text(draw(medians))


if __name__ == "__main__":
    main()
