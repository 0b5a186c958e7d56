from django.contrib import admin

from layers.models import Note
from sessions.access.admin_tools import ReadOnlyAdmin


@admin.register(Note)
class NoteAdmin(ReadOnlyAdmin):
    list_display = ["at", "job", "user", "text"]
    list_select_related = ["job__session", "user"]
    search_fields = ["text"]
