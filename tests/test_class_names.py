"""A search for a class's name should find one class."""

import ast
from collections import defaultdict

from tests.surface.descriptions import ROOT

PACKAGES = ("farmsite", "layers", "reservations", "sessions")
# Each is both a table and one of the client's public names, so neither can change.
KEPT_TWINS = {"DriverSession": 2, "Job": 2}


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path in sorted(path for name in PACKAGES for path in (ROOT / name).rglob("*.py")):
        if {"migrations", "management"}.isdisjoint(path.relative_to(ROOT).parts):  # Django's names.
            for node in ast.parse(path.read_bytes()).body:
                if isinstance(node, ast.ClassDef):
                    homes[node.name].append(str(path.relative_to(ROOT)))
    assert homes["Frame"] == ["layers/models/frames.py"]
    twins = {name: paths for name, paths in homes.items() if len(paths) > KEPT_TWINS.get(name, 1)}
    assert twins == {}
