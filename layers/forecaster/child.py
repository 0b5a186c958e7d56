"""The forecaster's process: it calls what its parent sends, one call at a time."""

import gc
import logging
import os
import sys
import threading
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path

import django
from django.db import OperationalError, connection

# The lowest priority would starve it on a server that also renders.
NICENESS = 10

log = logging.getLogger("layers.forecaster")


def serve(parent: Connection) -> None:
    from rest_framework.exceptions import APIException

    from layers.forecaster.process import ForecastUnavailable, forecaster

    forecaster.is_child = True
    while True:
        function, arguments = parent.recv()
        try:
            parent.send((function(*arguments), None))
        except APIException as refusal:
            parent.send((None, refusal))
        except OperationalError:
            parent.send((None, ForecastUnavailable("The farm's database did not answer.")))
        except Exception:
            log.exception("A forecast failed")
            failure = ForecastUnavailable("The forecast failed. The server's log says why.")
            parent.send((None, failure))
        connection.close()


def _lower_priority() -> None:
    os.nice(NICENESS)
    with suppress(OSError):  # Linux may share the CPU between sessions first, by this value.
        Path("/proc/self/autogroup").write_text(str(NICENESS))


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # Nothing is ever written, so this waits for the parent's end.
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()
    django.setup()
    for name in "play", "reading":  # Loaded while it has its full priority.
        import_module(f"layers.forecast.{name}")
    gc.freeze()
    gc.set_threshold(200_000, 2, 2)  # A play makes many objects, and few cycles among them.
    gc.enable()
    _lower_priority()
    try:
        serve(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        os._exit(0)
