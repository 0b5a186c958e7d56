from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps


class DashboardConfig(AppConfig):
    name = "farmsite.dashboard"
    default = True


class AdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "farmsite.dashboard.admin_site.FarmAdminSite"
