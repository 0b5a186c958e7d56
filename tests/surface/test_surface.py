"""Studios script against these names, so none may change unnoticed."""

import difflib
from itertools import islice

import pytest

from tests.surface.descriptions import DESCRIPTIONS, ROOT


@pytest.mark.parametrize("name", DESCRIPTIONS)
def test_the_public_surface_is_as_committed(name):
    committed, now = (ROOT / name).read_text("utf-8"), DESCRIPTIONS[name]()
    if now != committed:
        changes = difflib.unified_diff(
            committed.splitlines(True), now.splitlines(True), name, "the code"
        )
        pytest.fail(
            f"{''.join(islice(changes, 60))}\nIf you meant this, and it breaks nobody's script, "
            f"run scripts/surface and commit {name}.",
            pytrace=False,
        )
