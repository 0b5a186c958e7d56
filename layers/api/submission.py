"""Reading a submitted job file, and previewing one."""

from collections.abc import Mapping
from typing import IO, Any

from rest_framework import serializers
from rest_framework.exceptions import ParseError
from rest_framework.parsers import BaseParser

from layers.api.learnt_memory import LearntMemorySerializer
from layers.jobfile.document import DocumentError, load_document
from layers.jobfile.tokens import expand_command
from layers.why.warnings import submission_warnings

PREVIEWED_COMMANDS = 3
WARNINGS = "Each names a layer that the farm, as it is, could not run."


class JobFileParser(BaseParser):
    """Reads JSON or YAML just as the CLI does, whichever type it was sent as."""

    def __init__(self, media_type: str) -> None:
        self.media_type = media_type

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        try:
            return load_document(stream.read())
        except DocumentError as error:
            raise ParseError(str(error)) from error


JOB_FILE_PARSERS: list[BaseParser] = [
    JobFileParser(media_type) for media_type in ("application/json", "application/yaml", "*/*")
]


class LayerPreviewSerializer(serializers.Serializer):
    name = serializers.CharField()
    frames = serializers.CharField()
    chunks = serializers.SerializerMethodField(help_text="How many.")
    commands = serializers.SerializerMethodField(help_text="Those of the first few chunks.")
    outputs = serializers.ListField(child=serializers.CharField())
    learnt_memory = LearntMemorySerializer(allow_null=True)

    def get_chunks(self, layer: Mapping[str, Any]) -> int:
        return len(layer["chunks"])

    def get_commands(self, layer: Mapping[str, Any]) -> list[str | list[str]]:
        chunks = layer["chunks"][:PREVIEWED_COMMANDS]
        return [expand_command(layer["command"], chunk) for chunk in chunks]


class JobPreviewSerializer(serializers.Serializer):
    layers = LayerPreviewSerializer(many=True)
    warnings = serializers.SerializerMethodField(help_text=WARNINGS)
    name = serializers.CharField()
    workdir = serializers.CharField()
    input_patterns = serializers.SerializerMethodField(help_text="With the values filled in.")

    def get_input_patterns(self, job: Mapping[str, Any]) -> list[str]:
        return list(job["inputs"].patterns) if job["inputs"] else []

    def get_warnings(self, job: Mapping[str, Any]) -> list[str]:
        return submission_warnings(job)
