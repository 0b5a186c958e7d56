"""The jobs of a chaos run. A `depends` entry names another job here; the farm is given its id."""

from pathlib import Path

SCRIPT = str(Path(__file__).with_name("frame.sh"))
SLOT_SCRIPT = str(Path(__file__).with_name("slot.sh"))
LIMITS = [
    {"name": "warm", "maximum": 4, "per": "frame"},
    {"name": "licence", "maximum": 8, "per": "frame"},
    {"name": "node-locked", "maximum": 2, "per": "host"},
    {"name": "hostage", "maximum": 3, "per": "frame"},
]


def _layer(job, name, frames, env, **settings):
    return {
        "name": name,
        "command": ["sh", SCRIPT, job],
        "frames": f"1-{frames}",
        "min_memory": "16M",
        "env": {variable: str(value) for variable, value in env.items()},
        **settings,
    }


def shot(random, number, frames, host_timeout):
    """Mostly quick frames, in layers that depend on each other and share limits."""
    name = f"shot-{number}"

    def quick(layer, count, env=(), **settings):
        nap = random.choice([0.02, 0.05, 0.1, 0.2])
        return _layer(name, layer, count, {"NAP": nap, "NAPS": 1, **dict(env)}, **settings)

    def warm(layer, **settings):
        steps = {step: ["sh", SLOT_SCRIPT, name, step] for step in ("setup", "teardown")}
        return quick(layer, frames // 5, {"IN_SLOT": 1}, limits=["warm"], **steps, **settings)

    pairs = frames * 2 // 5
    earlier = [{"job": f"shot-{number - 1}", "layer": "cache"}] if number % 4 == 1 else []
    layers = [
        quick("cache", frames - 2 * pairs - 2, limits=["node-locked"], depends=earlier),
        quick("render", pairs, limits=["licence"], min_cores=random.choice([1, 2])),
        quick("comp", pairs, depends=[{"layer": "render", "type": "frame_by_frame"}]),
        quick("movie", 1, {"DAEMON": 1}, depends=[{"layer": "comp"}, {"layer": "cache"}]),
        warm("prepared"),
        warm("worker", worker=True, command=["sh", SLOT_SCRIPT, name, "worker"], restart_after=5),
        # Short and wide, so that few run at once and the rest are queued behind them.
        _layer(name, "short", 2 * frames, {"NAP": 0, "NAPS": 1}, min_cores=4),
    ]
    naps = int(host_timeout * 1.5) if number % 3 == 0 else 1
    layers.append(_layer(name, "simulation", 1, {"NAP": 1, "NAPS": naps}))
    fence = random.choice([None, None, None, True, False])
    return {"name": name, "fence": fence, "max_retries": 10, "layers": layers}


def trip(random, number, marks):
    """A job that travels, and its inputs. Its files are large enough to be cut on their way."""
    name = f"trip-{number}"

    def layer(layer, padding, **settings):
        env = {"NAP": 0.1, "NAPS": 1, "MARKS": marks, "OUTPUT": layer, "PADDING": padding}
        return _layer(name, layer, 3, env, outputs=[layer + "/{frame}"], **settings)

    by_frame = [{"layer": "render", "type": "frame_by_frame"}]
    earlier = [{"job": f"trip-{number - 1}", "layer": "movie"}] if number % 2 else []
    worker = ["sh", SLOT_SCRIPT, name, "worker"]
    layers = [
        layer("render", 1_500_000, depends=earlier),
        layer("comp", 1000, depends=by_frame, worker=True, command=worker, max_per_host=1),
        layer("movie", 1000, depends=[{"layer": "comp"}]),
    ]
    inputs = {f"textures/{each}": b"texture %d" % each for each in range(20)}
    inputs["scene"] = random.randbytes(3_000_000)
    fence = random.choice([None, None, True, False])
    return {"name": name, "fence": fence, "max_retries": 10, "layers": layers}, inputs


OLD_RANGE, NEW_RANGE = "1-6", "3-9"


def cut(random, number):
    """A job that is submitted with OLD_RANGE, changed as it runs, and then approved."""
    name = f"cut-{number}"

    def layer(layer, *depends, **settings):
        return _layer(name, layer, 1, {"NAP": 0.2, "NAPS": 1}, depends=list(depends), **settings)

    edited = {"frames": NEW_RANGE, "was": OLD_RANGE}
    layers = [
        layer("render", max_per_host=1) | edited,
        layer("comp", {"layer": "render", "type": "frame_by_frame"}) | edited,
        layer("movie", {"layer": "comp"}),
        layer("deliver", {"layer": "movie"}, approval=True),
    ]
    fence = random.choice([None, None, True])
    return {"name": name, "fence": fence, "priority": 80, "max_retries": 10, "layers": layers}


def frame_count(jobs):
    return sum(int(layer["frames"].split("-")[1]) for job in jobs for layer in job["layers"])


def hostages(act, host):
    """Frames that start on the host that is about to be lost, and run until their gate opens.

    Those named `stays` can run nowhere else, so they must be adopted. Those named `moves` are let
    go once they run, so the farm must start them again elsewhere: one for each `fence`.
    """

    def job(name, fence, **limits_by_layer):
        layers = [
            _layer(name, layer, 1, {"GATE": f"gate-{act}"}, tags=[host], limits=limits)
            for layer, limits in limits_by_layer.items()
        ]
        return {"name": name, "fence": fence, "priority": 90, "max_retries": 10, "layers": layers}

    return [
        job(f"open-{act}", False, stays=[], moves=["hostage"]),
        job(f"paused-{act}", None, stays=[], moves=["hostage"]),
        job(f"fenced-{act}", True, moves=["hostage"]),
    ]
