from django.contrib.auth.views import LogoutView
from django.urls import path

from farmsite.dashboard.views import attention, hosts, job, jobs, pictures, rm, sign_in, thumbnails

app_name = "dashboard"

urlpatterns = [
    *attention.urlpatterns,
    path("sign-in/", sign_in.with_password, name="sign-in"),
    path("sign-in/<str:token>/", sign_in.with_link, name="sign-in-link"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    *jobs.urlpatterns,
    *job.urlpatterns,
    *pictures.urlpatterns,
    *thumbnails.urlpatterns,
    path("rm/", rm.RMPage.as_view(), name="rm"),
    path("hosts/", hosts.HostsPage.as_view(), name="hosts"),
    path("hosts/<int:host_id>/lock/", hosts.lock, name="lock-host"),
    path("hosts/<int:host_id>/unlock/", hosts.unlock, name="unlock-host"),
]
