from layers.models.acknowledgements import Acknowledgement
from layers.models.commands import Command
from layers.models.dependencies import Dependency, Edge, Recheck
from layers.models.files import Blob, Manifest, OutputFile, StoredFile
from layers.models.frames import Frame
from layers.models.jobs import FrameState, Job, Layer
from layers.models.lateness import Lateness
from layers.models.notes import Note
from layers.models.notifications import Delivery, Webhook
from layers.models.presets import Preset
from layers.models.revisions import Revision
from layers.models.suspicions import Suspicion
from layers.models.templates import JobSource, JobTemplate

__all__ = [
    "Acknowledgement",
    "Blob",
    "Command",
    "Delivery",
    "Dependency",
    "Edge",
    "Frame",
    "FrameState",
    "Job",
    "JobSource",
    "JobTemplate",
    "Lateness",
    "Layer",
    "Manifest",
    "Note",
    "OutputFile",
    "Preset",
    "Recheck",
    "Revision",
    "StoredFile",
    "Suspicion",
    "Webhook",
]
