from django.contrib import admin

from sessions import models
from sessions.access.admin_tools import ReadOnlyAdmin, bulk_action
from sessions.drivers.actions import end_session


@admin.register(models.DriverSession)
class DriverSessionAdmin(ReadOnlyAdmin):
    list_display = ["session", "session__status", "session__user", "url", "timeout", "seen_at"]
    list_filter = ["session__status"]
    search_fields = ["session__name", "session__user__username"]
    actions = [bulk_action("end", "End", end_session)]


@admin.register(models.DriverRequest)
class DriverRequestAdmin(ReadOnlyAdmin):
    list_display = ["number", "session", "demand__resource_type", "state", "grant", "requested_at"]
    list_filter = ["state"]
    list_select_related = ["session", "demand", "grant"]
    search_fields = ["session__name"]


@admin.register(models.RequestCounters)
class RequestCountersAdmin(ReadOnlyAdmin):
    list_display = ["session", "resource_type", *models.RequestCounters.NAMES]
    search_fields = ["session__name"]


@admin.register(models.DriverEvent)
class DriverEventAdmin(ReadOnlyAdmin):
    list_display = ["session", "number", "kind", "request", "at"]
    list_filter = ["kind"]
    search_fields = ["session__name"]
