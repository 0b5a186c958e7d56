import json
from collections.abc import Mapping
from functools import cached_property
from importlib.resources import files
from typing import Any

from django.db import models

from layers.jobfile.document import load_document
from layers.jobfile.templates.filling import names_in
from layers.models.jobs import Job


class JobTemplate(models.Model):
    """A job file, or an Open Job Description template, that is kept on the farm."""

    name = models.CharField(max_length=255, unique=True)
    own_text = models.TextField(blank=True, editable=False)
    # Until its text is edited, a shipped template is this file, and so follows upgrades.
    shipped_as = models.CharField(max_length=255, blank=True, editable=False)

    def __str__(self) -> str:
        return self.name

    @property
    def text(self) -> str:
        shipped = files("layers.jobfile.templates") / "shipped" / f"{self.shipped_as}.yaml"
        return shipped.read_text(encoding="utf-8") if self.shipped_as else self.own_text

    @text.setter
    def text(self, text: str) -> None:
        self.own_text, self.shipped_as = text, ""

    @cached_property
    def document(self) -> dict[str, Any]:
        return load_document(self.text.encode())

    @property
    def description(self) -> str:
        return str(self.document.get("description") or "")


class JobSource(models.Model):
    """The template that a job was made from, and its values. Both are as secret as its `env`."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="source")
    template = models.TextField(help_text="As JSON, with the job keys that it was submitted with.")
    values = models.JSONField()
    presets = models.JSONField(default=dict, db_default={}, help_text="As they were then.")

    def __str__(self) -> str:
        return f"source of job {self.job_id}"

    def document(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """A job file that submits it again. If the changes name other inputs, it lists them."""
        document = json.loads(self.template) | {"values": self.values | dict(changes)}
        inputs = document.get("inputs")
        if isinstance(inputs, dict) and (patterns := inputs.get("patterns")):
            named = names_in([patterns, document.get("workdir")])
            if any(document["values"].get(name) != self.values.get(name) for name in named):
                document["inputs"] = patterns
        return document
