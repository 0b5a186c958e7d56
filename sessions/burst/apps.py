from django.apps import AppConfig


class BurstConfig(AppConfig):
    name = "sessions.burst"
    label = "farm_burst"
    verbose_name = "Bursting"
