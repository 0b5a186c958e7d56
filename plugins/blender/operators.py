import webbrowser

import bpy
from bpy.props import BoolProperty, IntProperty

from . import watching
from .client import Client, FarmError
from .jobs import build_job, find_obstacle
from .settings import preferences


class Submit(bpy.types.Operator):
    """Render the saved scene on the farm"""

    bl_idname = "farmsite.submit"
    bl_label = "Submit"

    save: BoolProperty(name="Save First", options={"SKIP_SAVE"})

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            self._submit(context)
        except FarmError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}

    def _submit(self, context: bpy.types.Context) -> None:
        if obstacle := find_obstacle(context.scene):
            raise FarmError(obstacle)
        chosen = preferences(context)
        farm = Client(chosen.url, chosen.token, timeout=30)
        if self.save:
            try:
                bpy.ops.wm.save_mainfile()
            except RuntimeError as error:
                raise FarmError(f"The file was not saved, so nothing was sent. {error}") from None
        elif bpy.data.is_dirty:
            raise FarmError("The farm renders the saved file, and this one has unsaved changes.")
        watching.submit(farm, build_job(context.scene, chosen))


class OpenJob(bpy.types.Operator):
    """Open the job's page in a browser"""

    bl_idname = "farmsite.open_job"
    bl_label = "Open Job Page"
    bl_options = {"INTERNAL"}

    index: IntProperty(min=0)

    def execute(self, context: bpy.types.Context) -> set[str]:
        watch = watching.watches[self.index]
        webbrowser.open(watch.farm.job_url(watch.id))
        return {"FINISHED"}


class Dismiss(bpy.types.Operator):
    """Stop showing this job here. It goes on rendering"""

    bl_idname = "farmsite.dismiss"
    bl_label = "Dismiss"
    bl_options = {"INTERNAL"}

    index: IntProperty(min=0)

    def execute(self, context: bpy.types.Context) -> set[str]:
        watching.dismiss(watching.watches[self.index])
        return {"FINISHED"}
