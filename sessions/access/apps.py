from django.apps import AppConfig


class AccessConfig(AppConfig):
    name = "sessions.access"
    label = "farm_access"
    verbose_name = "Access"
