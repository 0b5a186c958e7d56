from django.contrib import admin
from django.urls import include, path

from farmsite.health import healthz

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("api/", include("farmsite.api_urls")),
    path("admin/", admin.site.urls),
    path("", include("farmsite.dashboard.urls")),
]
