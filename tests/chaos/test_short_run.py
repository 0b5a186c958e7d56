import shutil
import sys

import pytest

from tests.chaos.run import SHORT, Chaos


@pytest.mark.skipif(sys.platform != "linux", reason="Its frames read Linux's clock.")
def test_the_farm_survives_a_short_chaos_run(tmp_path):
    chaos = Chaos(tmp_path, seed=1, size=SHORT)
    findings, figures = chaos.run()
    assert findings == {}
    assert all(figures.values()), f"The run was too gentle to show anything: {figures}"
    shutil.rmtree(chaos.farm.home / "postgres")
