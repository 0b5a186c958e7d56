from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from farmsite.dashboard.buttons import button, edited
from farmsite.dashboard.live.pages import ANY, Page, Region
from layers.actions import presets as actions
from layers.jobfile.presets import PRESET_SETTINGS, as_shown, as_typed, read_typed
from layers.models import Preset
from sessions.access.actors import Actor
from sessions.access.requests import actor_for
from sessions.common.rows import find_row
from sessions.common.values.fields import validated

PAGE_SIZE = 100
# The form shows these, and any that the preset has. The others are one click away.
USUAL = ("min_cores", "threadable", "min_memory", "min_gpus", "tags", "limits", "timeout")


class PresetsPage(Page):
    folder = "dashboard/presets"
    regions = ("table",)

    def table(self) -> Region:
        presets = Preset.objects.filter(name__icontains=self.text("q")).order_by("name", "show")
        page = self.paginate(presets, PAGE_SIZE)
        rows = [(preset, as_shown(preset.settings)) for preset in page]
        return Region({"page": page, "rows": rows}, on={"clock": ANY})


def edit(request: HttpRequest, preset_id: int | None = None) -> HttpResponse:
    """The form of a preset, or of a new one, and what it posts."""
    if request.method == "GET":
        return _form(request, preset_id)

    def save(actor: Actor, reason: str) -> str:
        actor.require_wrangler()
        old = Preset() if preset_id is None else find_row(Preset.objects.all(), preset_id)
        typed = edited(request.POST, *actions.LABELS) | {
            key: read_typed(old.settings, key, text, request.POST.get(f"was_{key}", ""))
            for key, text in edited(request.POST, *PRESET_SETTINGS).items()
        }
        changes = validated(actions.PresetSettingsSerializer, typed, partial=bool(old.pk))
        return f"Saved {actions.save_preset(old.pk, changes, actor=actor, reason=reason)}."

    return _reloading(button(save)(request))


def delete(request: HttpRequest, preset_id: int) -> HttpResponse:
    return _reloading(_delete(request, preset_id=preset_id))


@button
def _delete(actor: Actor, reason: str, preset_id: int) -> str:
    actions.delete_preset(preset_id, actor=actor, reason=reason)
    return "Removed."


def _reloading(response: HttpResponse) -> HttpResponse:
    """The bus carries no news of presets, so the table would be up to a tick behind."""
    if response.status_code == 200:
        response["HX-Refresh"] = "true"
    return response


@login_required
def _form(request: HttpRequest, preset_id: int | None) -> HttpResponse:
    preset = Preset() if preset_id is None else get_object_or_404(Preset, pk=preset_id)
    actor, typed = actor_for(request, "dashboard"), as_typed(preset.settings)
    fields = [
        {"setting": each, "typed": typed[key], "is_usual": key in USUAL or key in preset.settings}
        for key, each in PRESET_SETTINGS.items()
        if key in actions.changeable_keys(actor)
    ]
    return render(request, "dashboard/presets/form.html", {"preset": preset, "fields": fields})


urlpatterns = [
    path("presets/", PresetsPage.as_view(), name="presets"),
    path("presets/new/", edit, name="new-preset"),
    path("presets/<int:preset_id>/edit/", edit, name="edit-preset"),
    path("presets/<int:preset_id>/delete/", delete, name="delete-preset"),
]
