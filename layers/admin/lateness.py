from django.contrib import admin

from layers.models import Lateness
from sessions.access.admin_tools import ReadOnlyAdmin


@admin.register(Lateness)
class LatenessAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "deadline", "since", "searched_at"]
