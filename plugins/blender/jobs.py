"""Turns a scene into a job."""

from pathlib import Path

import bpy

from .client import FarmError, Job, literal
from .sequences import Sequence, sequences_of
from .settings import Preferences

# The placeholder of a killed attempt would make its retry skip the frame.
PREPARE = """\
import bpy, os
scene = bpy.context.scene
scene.render.use_placeholder = False
scene.render.threads_mode = 'FIXED'
scene.render.threads = max(1, int(float(os.environ['FARM_CORES'])))
"""
# An animation cannot start below 0, and Blender reads `-s -5` as five before the end.
RENDER_STILLS = """\
paths = {n: scene.render.frame_path(frame=n) for n in range({start}, {end} + 1, {step})}
for frame, path in paths.items():
    scene.frame_set(frame)
    scene.render.filepath = path
    bpy.ops.render.render(write_still=True)
"""
PREVIEW_ORDER, RENDER_ORDER = 0, 1


def frames_of(scene: bpy.types.Scene) -> range:
    source = scene if scene.farmsite.use_scene_range else scene.farmsite
    return range(source.frame_start, source.frame_end + 1, source.frame_step)


def find_obstacle(scene: bpy.types.Scene) -> str:
    """Why this scene cannot go to the farm, if it cannot. Cheap enough for every redraw."""
    render = scene.render
    if not bpy.data.filepath:
        return "Save the file first, on a disk that the farm's hosts share."
    if render.is_movie_format:
        return "Hosts cannot share one movie file. Choose an image format, and tick Movie Last."
    if render.filepath in ("", "/tmp/", "/tmp\\"):
        return "Set an output path that the farm's hosts share, such as //render/."
    if not render.filepath.startswith("//") and not Path(render.filepath).is_absolute():
        return "Start the output path with // (beside this file), or give all of it."
    if not frames_of(scene):
        return "The frame range ends before it starts."
    if scene.farmsite.use_movie and render.image_settings.file_format == "OPEN_EXR_MULTILAYER":
        return "FFmpeg cannot read multilayer EXR. Untick Movie Last, or change the format."
    if not (scene.camera or _needs_no_camera(scene)):
        return "The scene has no camera."
    return ""


def build_job(scene: bpy.types.Scene, programs: Preferences) -> Job:
    """With a movie, this also writes the list of its pictures into the output folder."""
    settings, file = scene.farmsite, Path(bpy.data.filepath)
    job = Job(
        settings.job_name.strip() or file.stem,
        pool=settings.pool.strip() or "default",
        priority=settings.priority,
        workdir=str(file.parent),
        metadata={"blender": bpy.app.version_string, "scene": scene.name},
    )
    frames, sequences = frames_of(scene), sequences_of(scene.render)
    previews = {frames[0], frames[len(frames) // 2], frames[-1]} if settings.use_preview else set()
    parts = [
        ("preview", sorted(previews), 1, PREVIEW_ORDER),
        ("render", [n for n in frames if n not in previews], settings.chunk, RENDER_ORDER),
    ]
    for name, numbers, chunk, order in parts:
        signs = {
            f"{name} below 0": [n for n in numbers if n < 0],
            name: [n for n in numbers if n >= 0],
        }
        for layer, alike in signs.items():
            if alike:
                job.add_layer(
                    layer,
                    _render_command(scene, programs.blender, negative=alike[0] < 0),
                    frames=alike,
                    chunk=chunk,
                    dispatch_order=order,
                    min_cores=settings.cores,
                    threadable=True,
                    min_memory=settings.memory,
                    outputs=[sequence.pattern(alike[0]) for sequence in sequences],
                    output_check="fresh" if scene.render.use_overwrite else "exists",
                )
    if settings.use_movie:
        _add_movie(job, scene, sequences[0], programs.ffmpeg)
    return job


def _needs_no_camera(scene: bpy.types.Scene) -> bool:
    """It may render strips or a composite instead."""
    names = (
        ("compositing_node_group", "strips")
        if bpy.app.version >= (5, 0)
        else ("node_tree", "sequences")
    )
    return bool(getattr(scene, names[0]) or getattr(scene.sequence_editor, names[1], None))


def _render_command(scene: bpy.types.Scene, blender: str, *, negative: bool) -> list[str]:
    command = [blender, "-b", literal(bpy.data.filepath), "-S", literal(scene.name)]
    if not scene.render.filepath.startswith("//"):
        command += ["-o", literal(scene.render.filepath)]  # In sight of the farm's path mapping.
    command += ["--python-exit-code", "1", "--python-expr"]
    if negative:
        return [*command, PREPARE + RENDER_STILLS]
    return [*command, PREPARE, "-s", "{start}", "-e", "{end}", "-j", "{step}", "-a"]


def _add_movie(job: Job, scene: bpy.types.Scene, pictures: Sequence, ffmpeg: str) -> None:
    frames, render = frames_of(scene), scene.render
    step = f"x{frames.step}" if frames.step > 1 else ""
    stem = f"{pictures.head}{pictures.number(frames[0])}-{pictures.number(frames[-1])}{step}"
    listing, movie = Path(f"{stem}.ffconcat"), literal(f"{stem}.mp4")
    _list_pictures(listing, [Path(pictures.path(frame)).name for frame in frames])
    rate = render.fps / render.fps_base / frames.step  # A stepped movie lasts as long as the shot.
    linear = render.image_settings.file_format == "OPEN_EXR"
    job.add_layer(
        "movie",
        [
            # FFmpeg resolves the list's names as URLs, so a # in its folder would mislead it.
            *("sh", "-c", 'cd "$0" && exec "$@"', literal(listing.parent)),
            *(ffmpeg, "-y", "-nostdin", "-xerror", "-r", f"{rate:.6g}"),
            *(("-apply_trc", "iec61966_2_1") if linear else ()),
            *("-f", "concat", "-safe", "0", "-i", literal(f"./{listing.name}")),
            *("-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-pix_fmt", "yuv420p", movie),
        ],
        depends=[layer["name"] for layer in job["layers"]],
        outputs=[movie],
    )


def _list_pictures(listing: Path, names: list[str]) -> None:
    """FFmpeg's numbered patterns can express neither a step nor a negative frame."""
    # A duration only keeps the timestamps in order; `-r` sets the speed.
    quoted = (name.replace("'", r"'\''") for name in names)
    try:
        listing.parent.mkdir(parents=True, exist_ok=True)
        listing.write_text(
            "".join(f"file './{name}'\nduration 1\n" for name in quoted), encoding="utf-8"
        )
    except OSError as error:
        raise FarmError(f"Cannot write in {listing.parent}: {error.strerror}.") from None
