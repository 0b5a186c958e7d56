"""`farm preset` and `farm submit --preset`."""

from layers.models import Preset
from tests.layers.actions.test_presets import GB, layer_of


def test_a_preset_is_added_changed_used_and_removed(shell, admin):
    shell(admin, "preset", "add", "heavy", "min_memory=8G", "timeout=1h", "env.A=1", "env.B=2")
    shell(admin, "preset", "set", "heavy", "timeout=null", "env.A=", "tags=a,b")
    shown = shell(admin, "preset", "show", "heavy", "--json").json
    assert (shown["timeout"], shown["env"], shown["tags"]) == (None, {"B": "2"}, ["a", "b"])
    assert shown in shell(admin, "preset", "list", "--json").json
    job = shell(admin, "submit", "--preset", "heavy", "--json", "--", "true").json
    assert layer_of(admin, job)["min_memory"] == 8 * GB
    shell(admin, "preset", "remove", "heavy")
    assert not Preset.objects.filter(name="heavy").exists()
