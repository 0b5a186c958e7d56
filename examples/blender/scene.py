"""Builds the shot and saves it: blender -b -P scene.py -- FILE WIDTH SAMPLES"""

import colorsys
import math
import sys
from pathlib import Path

import bpy

FRAMES = 24
BALLS = 8

path, width, samples = sys.argv[sys.argv.index("--") + 1 :]
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene


def paint(colour, roughness, metallic=0.0):
    material = bpy.data.materials.new("paint")
    material.use_nodes = True
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Base Color"].default_value = (*colour, 1)
    inputs["Roughness"].default_value = roughness
    inputs["Metallic"].default_value = metallic
    bpy.context.object.data.materials.append(material)
    bpy.ops.object.shade_smooth()


bpy.ops.mesh.primitive_plane_add(size=200)
paint((0.25, 0.26, 0.3), 0.6)

bpy.ops.mesh.primitive_monkey_add(location=(0, 0, 1.2))
paint((1, 0.7, 0.25), 0.3, metallic=1)
monkey = bpy.context.object
monkey.modifiers.new("smooth", "SUBSURF")
for frame in range(1, FRAMES + 1):
    monkey.rotation_euler.z = 0.7 * math.sin(math.tau * frame / FRAMES)
    monkey.keyframe_insert("rotation_euler", frame=frame)

for index in range(BALLS):
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.35)
    paint(colorsys.hsv_to_rgb(index / BALLS, 0.9, 0.8), 0.2)
    ball, angle = bpy.context.object, math.tau * index / BALLS
    for frame in range(1, FRAMES + 1):
        height = abs(math.sin(math.tau * frame / FRAMES + angle))
        ball.location = (2.4 * math.cos(angle), 2.4 * math.sin(angle), 0.35 + 0.8 * height)
        ball.keyframe_insert("location", frame=frame)

bpy.ops.object.light_add(type="SUN", rotation=(0.8, 0.3, 0.5))
bpy.context.object.data.energy = 3
scene.world = bpy.data.worlds.new("sky")
scene.world.color = (0.3, 0.36, 0.48)
bpy.ops.object.camera_add(location=(0, -9.5, 4.6), rotation=(math.radians(67), 0, 0))
scene.camera = bpy.context.object

# Cycles on the CPU needs no display, and Debian builds Blender without the denoiser.
scene.render.engine = "CYCLES"
scene.cycles.samples = int(samples)
scene.cycles.use_denoising = False
scene.render.resolution_x = int(width)
scene.render.resolution_y = int(width) * 9 // 32 * 2  # H.264 wants even sizes.
scene.frame_end = FRAMES

Path(path).parent.mkdir(exist_ok=True)
bpy.context.preferences.filepaths.save_version = 0
bpy.ops.wm.save_as_mainfile(filepath=str(Path(path).absolute()))
