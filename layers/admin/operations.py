"""The bulk actions that ask for more than a reason."""

from collections.abc import Callable
from typing import Any

from django import forms
from rest_framework.exceptions import ValidationError
from rest_framework.serializers import Serializer

from layers.actions.commands import queue_command
from layers.actions.dependencies import add_dependency
from layers.actions.submission import append_layer, read_added_layer
from layers.admin.commands import Scope
from layers.api.commands import DropDependsSerializer, ReorderSerializer, StaggerSerializer
from layers.jobfile.document import DocumentError, load_document
from layers.jobfile.serializers import DependsSerializer
from layers.models import Command, Dependency, Job
from sessions.access.actors import Actor
from sessions.access.admin_tools import ReasonForm, bulk_action
from sessions.common.rows import find_row
from sessions.common.values.fields import validated


def _choice(*values: str) -> forms.ChoiceField:
    return forms.ChoiceField(choices=[(value, value) for value in values])


class ReorderForm(ReasonForm):
    range = forms.CharField()
    order = _choice("first", "last", "reverse")


class StaggerForm(ReasonForm):
    range = forms.CharField()
    stagger = forms.IntegerField()


class DropDependsForm(ReasonForm):
    target = _choice("any", "internal", "external")


class DependForm(ReasonForm):
    job = forms.IntegerField(required=False, help_text="Its id; empty for the same job.")
    layer = forms.CharField(required=False)
    frame = forms.IntegerField(required=False)
    type = forms.ChoiceField(choices=Dependency.Type.choices)


class AppendForm(ReasonForm):
    layer = forms.CharField(widget=forms.Textarea, help_text="As in a job file: YAML or JSON.")


def layer_commands(scopes: Callable[[list[int]], list[Scope]]) -> list[Any]:
    def command(verb: str, name: str, form: type[ReasonForm], serializer: type[Serializer]) -> Any:
        def queue(scope: Scope, *, actor: Actor, reason: str, **typed: Any) -> None:
            checked = validated(serializer, typed)
            arguments = {key: checked[key] for key in typed}
            queue_command(verb, *scope[:2], arguments, actor=actor, reason=reason)

        return bulk_action(str(verb), name, queue, targets=scopes, form_class=form)

    return [
        command(Command.Verb.REORDER_FRAMES, "Reorder frames", ReorderForm, ReorderSerializer),
        command(Command.Verb.STAGGER_FRAMES, "Stagger frames", StaggerForm, StaggerSerializer),
        command(
            Command.Verb.DROP_DEPENDS, "Drop dependencies", DropDependsForm, DropDependsSerializer
        ),
    ]


def depend_action(waiters: Callable[[list[int]], list[tuple[Any, ...]]]) -> Any:
    """Each waiter is a job's id, then perhaps a layer's, then perhaps a frame's."""

    def depend(waiter: tuple[Any, ...], *, actor: Actor, reason: str, **typed: Any) -> None:
        given = {key: value for key, value in typed.items() if value not in (None, "")}
        entry = validated(DependsSerializer, given)
        add_dependency(entry, *waiter, actor=actor, reason=reason)

    return bulk_action(
        "add-dependency", "Make them wait for…", depend, targets=waiters, form_class=DependForm
    )


def _append(job_id: int, *, actor: Actor, reason: str, layer: str) -> None:
    try:
        document = load_document(layer.encode())
    except DocumentError as error:
        raise ValidationError({"layer": str(error)}) from None
    data = read_added_layer(find_row(Job.objects.all(), job_id), document, actor)
    append_layer(job_id, data, actor=actor, reason=reason)


append_action = bulk_action("append-layer", "Append a layer", _append, form_class=AppendForm)
