"""What the artist sets: the farm in the preferences, and the job in the scene."""

from collections.abc import Callable

import bpy
from bpy.props import BoolProperty, IntProperty, StringProperty

from . import choices

FRAME_LIMIT = 1_048_574  # Blender's own.
ANY_VERSION = "any"

Search = Callable[["SceneSettings", bpy.types.Context, str], list[str]]


class Preferences(bpy.types.AddonPreferences):
    """The token lives here because scenes are shared, and preferences are not."""

    bl_idname = __package__

    url: StringProperty(name="Farm URL", description="Like https://farm:8000. If empty, FARM_URL")
    token: StringProperty(name="Token", description="If empty, FARM_TOKEN", subtype="PASSWORD")
    blender: StringProperty(
        name="Blender", description="The program that the farm's hosts run", default="blender"
    )
    ffmpeg: StringProperty(
        name="FFmpeg", description="The program that the farm's hosts run", default="ffmpeg"
    )

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "url")
        self.layout.prop(self, "token")
        self.layout.label(text="Programs on the farm's hosts:")
        self.layout.prop(self, "blender")
        self.layout.prop(self, "ffmpeg")


def preferences(context: bpy.types.Context) -> Preferences:
    return context.preferences.addons[__package__].preferences


def own_version() -> str:
    return "{}.{}".format(*bpy.app.version)


def names_in(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _one_of(setting: str, *others: str) -> Search:
    return lambda self, context, text: [*choices.current.names.get(setting, []), *others]


def _some_of(setting: str) -> Search:
    """Completes the last of several names, and keeps the others."""

    def search(self: "SceneSettings", context: bpy.types.Context, text: str) -> list[str]:
        kept, names = names_in(text.rpartition(",")[0]), choices.current.names.get(setting, [])
        return [", ".join([*kept, name]) for name in names if name not in kept]

    return search


def _shots(self: "SceneSettings", context: bpy.types.Context, text: str) -> list[str]:
    return choices.current.shots.get(self.show.strip(), [])


class SceneSettings(bpy.types.PropertyGroup):
    job_name: StringProperty(name="Job Name", description="If empty, the file's name")
    show: StringProperty(name="Show", description="A label for the job", search=_one_of("show"))
    shot: StringProperty(name="Shot", description="A label for the job", search=_shots)
    use_packing: BoolProperty(
        name="Send Files",
        description="Send the scene and its files to the farm, and bring the pictures back. "
        "Unticked, hosts read and write them in place, on a disk that they share with you",
        default=True,
    )
    use_scene_range: BoolProperty(
        name="Scene Range", description="Render the scene's own frame range", default=True
    )
    frame_start: IntProperty(name="Start", default=1, min=-FRAME_LIMIT, max=FRAME_LIMIT)
    frame_end: IntProperty(name="End", default=250, min=-FRAME_LIMIT, max=FRAME_LIMIT)
    frame_step: IntProperty(name="Step", default=1, min=1, max=FRAME_LIMIT)
    chunk: IntProperty(
        name="Chunk", description="Frames that a host takes at once", default=1, min=1
    )
    pool: StringProperty(name="Pool", default="default", search=_one_of("pool"))
    priority: IntProperty(
        name="Priority", description="Higher goes first", default=50, min=0, max=100
    )
    cores: IntProperty(
        name="Cores",
        description="The fewest that a frame renders with. With 0, it has a whole host",
        default=0,
        min=0,
    )
    memory: StringProperty(
        name="Memory",
        description="Booked for each frame. If empty, what this scene's earlier jobs needed",
        default="2G",
    )
    gpus: IntProperty(
        name="GPUs",
        description="Booked for each frame. With 0, one if Cycles is set to GPU Compute",
        default=0,
        min=0,
    )
    blender_version: StringProperty(
        name="Blender",
        description="The version that hosts run, like 4.2. If empty, this Blender's. "
        "With 'any', hosts need no tag for it, and fail a frame if theirs differs from this one",
        search=_one_of("blender_version", ANY_VERSION),
    )
    tags: StringProperty(
        name="Tags",
        description="A host must have all of these, separated by commas. !name excludes",
        search=_some_of("tags"),
    )
    limits: StringProperty(
        name="Limits",
        description="Licences and other limits that each frame takes, separated by commas",
        search=_some_of("limits"),
    )
    use_worker: BoolProperty(
        name="Keep Blender Running",
        description="A host loads the scene once, and not for each chunk",
        default=True,
    )
    use_preview: BoolProperty(
        name="Preview Frames First",
        description="Start a few test frames before the rest",
    )
    use_movie: BoolProperty(
        name="Movie Last", description="Encode the pictures as an MP4 beside them, with FFmpeg"
    )
