"""The forecaster's real child process."""

import os
import signal
import time

import psutil
import pytest

from layers.forecaster import process
from layers.forecaster.child import NICENESS
from layers.forecaster.process import Forecaster, ForecastUnavailable
from tests.support.farm import wait_for


def test_a_child_is_kept_replaced_and_let_go(monkeypatch, settings):
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "farmsite.settings")
    monkeypatch.setenv("FARM_HOME", str(settings.FARM_HOME))
    forecaster = Forecaster()
    forecaster.keep_apart()
    first = forecaster.run(os.getpid)
    assert first != os.getpid()
    assert psutil.Process(first).nice() == min(os.nice(0) + NICENESS, 19)

    with pytest.raises(ForecastUnavailable, match="log says why"):
        forecaster.run(int, "no number")
    assert forecaster.run(os.getpid) == first

    with pytest.raises(ForecastUnavailable, match="ended"):
        forecaster.run(os._exit, 1)
    os.kill(forecaster.run(os.getpid), signal.SIGKILL)
    second = forecaster.run(os.getpid)

    with monkeypatch.context() as patch:
        patch.setattr(process, "STILL_FOR", 1)
        with pytest.raises(ForecastUnavailable, match="hung"):
            forecaster.run(time.sleep, 600)
    assert not psutil.pid_exists(second)

    monkeypatch.setattr(process, "IDLE_FOR", 0.1)
    third = forecaster.run(os.getpid)
    wait_for(lambda: not psutil.pid_exists(third))
