"""Runs inside Blender: uses the add-on as an artist would, and reports."""

import json
import os
import sys
import webbrowser
from types import SimpleNamespace

import bpy

sys.path.append(os.environ["ARTIST_SCRIPTS"])
from installing import add_on, allow_online_access, chosen, folder, package, panel_calls, watches

scene = bpy.context.scene
render, settings = scene.render, scene.farmsite
report = {"version": bpy.app.version_string, "refusals": {}, "names": []}


def refused(case, **options):
    try:
        bpy.ops.farmsite.submit(**options)
    except RuntimeError as error:
        report["refusals"][case] = str(error)


def submit():
    assert bpy.ops.farmsite.submit(save=True) == {"FINISHED"}
    return watches[0]


def finish(watch):
    watch.thread.join(150)
    return {"id": watch.id, "state": watch.state, "note": watch.note, "progress": watch.progress}


def set_format(name):
    if bpy.app.version >= (5, 0):
        render.image_settings.media_type = "VIDEO" if name == "FFMPEG" else "IMAGE"
    render.image_settings.file_format = name


render.engine = "CYCLES"
scene.cycles.samples, scene.cycles.use_denoising = 1, False
render.resolution_x, render.resolution_y = 33, 17
cube = bpy.data.objects["Cube"]
for frame in (-4, 6):
    cube.location.y = frame / 2
    cube.keyframe_insert("location", frame=frame)

refused("offline")
allow_online_access()
refused("unsaved")
bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shot 10.blend"))
refused("default output")
render.filepath = "out/"
refused("relative output")
render.filepath = "//out/"
set_format("FFMPEG")
refused("movie format")
set_format("PNG")
refused("no token")
chosen.token = os.environ["ARTIST_TOKEN"]  # The URL comes from FARM_URL.
bpy.ops.ed.undo_push()  # As any edit in the interface does.
refused("dirty")

for path in ["//out/", "//a.##.b", "//../v1#/x_######.png", "//0-1#_###", f"{folder}/abs"]:
    for render.use_file_extension in (False, True):
        render.filepath = path
        [sequence] = add_on.sequences.sequences_of(render)
        for frame in (-12, 0, 7, 12345):
            own = os.path.normpath(render.frame_path(frame=frame))
            report["names"].append([sequence.pattern(frame), frame, own])
render.use_multiview = True
report["views"] = [sequence.tail for sequence in add_on.sequences.sequences_of(render)]
render.use_multiview = False

usual = SimpleNamespace(blender="blender")
report["tags"] = {}
for settings.blender_version in ("9.1", "any", ""):
    report["tags"][settings.blender_version] = add_on.hosts.helper_settings(scene, usual)["tags"]

settings.pool = "nowhere"
report["unknown pool"] = finish(submit())
report["after a refusal"] = [path.name for path in folder.glob(".*")]

report["untouched settings"] = add_on.hosts.job_settings(scene)
settings.pool, settings.priority, settings.chunk, settings.memory = "default", 70, 2, "512M"
settings.use_preview = settings.use_movie = True
settings.use_scene_range = False
settings.frame_start, settings.frame_end, settings.frame_step = -2, 6, 2
render.filepath = "//Zoë's #1 out/100% take.###"
shot = submit()
report["at once"] = {
    "state": shot.state,
    "timer": bpy.app.timers.is_registered(add_on.watching.redraw),
}
report["shot"] = finish(shot)
report["panel"] = panel_calls()
add_on.choices.current.thread.join()  # Drawing the panel started it.
report["redraws again"] = add_on.watching.redraw()
webbrowser.open = lambda url: report.update(opened=url)
bpy.ops.farmsite.open_job(index=0)

bpy.ops.wm.save_as_mainfile(filepath=str(folder / "plain.blend"), compress=False, copy=True)
bpy.ops.preferences.addon_disable(module=package)
report["left behind"] = hasattr(bpy.types.Scene, "farmsite") or bool(watches)
(folder / "report.json").write_text(json.dumps(report))
