"""`farm submit` says when the farm chose a layer's memory."""

import pytest

from tests.layers.history.past import ran
from tests.support.ledger import GB, add_host, submit


@pytest.mark.parametrize("options", [[], ["--dry-run"]])
def test_it_names_the_like_layer(shell, artist, options):
    add_host()
    old = ran({"name": "main", "command": ["kick", "a_v1.ass"]}, peak_memory=5 * GB, workdir="/s")
    told = shell(artist, "submit", *options, "--workdir", "/s", "--", "kick", "a_v2.ass").err
    assert f"Layer main: 6 GB of memory to start with, since main of job {old.job_id} " in told


def test_so_does_a_layer_that_is_added(shell, wrangler):
    add_host()
    ran({"name": "comp"}, peak_memory=5 * GB)
    layer = '{"name": "comp", "command": ["true"]}'
    told = shell(wrangler, "add-layer", submit().pk, "--file", "-", stdin=layer).err
    assert "Layer comp: 6 GB of memory" in told
