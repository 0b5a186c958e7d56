"""Rewrites the committed descriptions of the public surface: `scripts/surface`."""

import os

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from tests.surface.descriptions import DESCRIPTIONS, ROOT  # noqa: E402

for name, describe in DESCRIPTIONS.items():
    (ROOT / name).write_text(describe(), encoding="utf-8")
