"""Templates that are kept on the farm."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from rest_framework.exceptions import ValidationError
from rest_framework.fields import CharField

from layers.actions.presets import reading_context
from layers.jobfile.document import DocumentError, load_document
from layers.jobfile.template_forms import mistakes_in
from layers.models import JobTemplate
from sessions.access.actors import Actor
from sessions.common.rows import assign, lock_row, save_named
from sessions.common.values.fields import NameField, StrictSerializer, suggestion

MAX_TEMPLATE_LENGTH = 1_000_000


class JobTemplateSettingsSerializer(StrictSerializer):
    name = NameField()
    text = CharField(
        max_length=MAX_TEMPLATE_LENGTH,
        trim_whitespace=False,
        help_text="A job file or an Open Job Description template, in YAML or JSON.",
    )

    def validate_text(self, text: str) -> str:
        try:
            mistakes = mistakes_in(load_document(text.encode()), reading_context("sh"))
        except DocumentError as error:
            raise ValidationError(str(error)) from None
        if mistakes:
            raise ValidationError(mistakes)
        return text


@transaction.atomic
def save_template(
    template_id: int | None, changes: Mapping[str, Any], *, actor: Actor, reason: str = ""
) -> JobTemplate:
    """Without an id, makes a new one."""
    actor.require_admin()  # Its commands run as whoever submits it, and that may be an admin.
    template = lock_row(JobTemplate, template_id) if template_id else JobTemplate()
    assign(template, changes)
    save_named(template)
    actor.record("update" if template_id else "create", template, reason=reason)
    return template


@transaction.atomic
def delete_template(template_id: int, *, actor: Actor, reason: str = "") -> None:
    actor.require_admin()
    template = lock_row(JobTemplate, template_id, to_delete=True)
    actor.record("delete", template, reason=reason)
    template.delete()


def find_template(name: Any) -> JobTemplate:
    try:
        name = NameField().run_validation(name)
    except ValidationError as error:
        raise ValidationError({"template": error.detail}) from None
    if template := JobTemplate.objects.filter(name=name).first():
        return template
    hint = suggestion(name, JobTemplate.objects.values_list("name", flat=True))
    raise ValidationError({"template": [f"The farm has no template {name!r}.{hint}"]}, "not_found")


def with_kept_template(document: Mapping[str, Any]) -> dict[str, Any]:
    """If a job file names a `template` on the farm, lay the file's other keys over it."""
    own = {key: value for key, value in document.items() if key != "template"}
    if "template" not in document:
        return own
    return laid_over(find_template(document["template"]).document, own)


def laid_over(document: Mapping[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    """`values` and `env` are merged, and any other key replaces the document's."""
    merged = {
        key: document[key] | keys[key]
        for key in ("values", "env")
        if isinstance(document.get(key), dict) and isinstance(keys.get(key), dict)
    }
    return {**document, **keys, **merged}
