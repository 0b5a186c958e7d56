from django.contrib.auth.views import LogoutView
from django.urls import path

from farmsite.dashboard.views import (
    attention,
    batches,
    forecast,
    handover,
    hosts,
    job,
    jobs,
    limits,
    notes,
    passwords,
    pictures,
    plugins,
    presets,
    rm,
    sign_in,
    submit,
    thumbnails,
    tokens,
    usage,
)

app_name = "dashboard"

urlpatterns = [
    *attention.urlpatterns,
    path("sign-in/", sign_in.with_password, name="sign-in"),
    path("sign-in/<str:token>/", sign_in.with_link, name="sign-in-link"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    *passwords.urlpatterns,
    *jobs.urlpatterns,
    *job.urlpatterns,
    *forecast.urlpatterns,
    *batches.urlpatterns,
    *notes.urlpatterns,
    *pictures.urlpatterns,
    *plugins.urlpatterns,
    *thumbnails.urlpatterns,
    *rm.urlpatterns,
    *hosts.urlpatterns,
    *limits.urlpatterns,
    *presets.urlpatterns,
    *submit.urlpatterns,
    *tokens.urlpatterns,
    *handover.urlpatterns,
    *usage.urlpatterns,
]
