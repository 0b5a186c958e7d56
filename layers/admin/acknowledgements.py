from django.contrib import admin

from layers.models import Acknowledgement
from sessions.access.admin_tools import ReadOnlyAdmin


@admin.register(Acknowledgement)
class AcknowledgementAdmin(ReadOnlyAdmin):
    list_display = ["title", "user", "at"]
    search_fields = ["title", "user"]
