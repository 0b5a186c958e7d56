from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import LogoutView
from django.urls import path
from django.views.generic import RedirectView

from farmsite.dashboard.views import hosts, job, jobs, pictures, rm, sign_in, thumbnails
from layers.models import Command

app_name = "dashboard"

urlpatterns = [
    path("", login_required(RedirectView.as_view(pattern_name="dashboard:jobs")), name="home"),
    path("sign-in/", sign_in.with_password, name="sign-in"),
    path("sign-in/<str:token>/", sign_in.with_link, name="sign-in-link"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("jobs/", jobs.JobsPage.as_view(), name="jobs"),
    path("jobs/<int:job_id>/", job.JobPage.as_view(), name="job"),
    path("jobs/<int:job_id>/pause/", job.pause, name="pause-job"),
    path("jobs/<int:job_id>/resume/", job.resume, name="resume-job"),
    path("jobs/<int:job_id>/kill/", job.kill, name="kill-job"),
    path("jobs/<int:job_id>/retry-dead/", job.retry_dead, name="retry-dead"),
    *(
        path(
            f"frames/<int:frame_id>/{word}/",
            job.command_frame,
            {"verb": Command.Verb(f"{word}-frames")},
            name=f"{word}-frame",
        )
        for word in ("retry", "eat", "kill")
    ),
    *pictures.urlpatterns,
    *thumbnails.urlpatterns,
    path("rm/", rm.RMPage.as_view(), name="rm"),
    path("hosts/", hosts.HostsPage.as_view(), name="hosts"),
    path("hosts/<int:host_id>/lock/", hosts.lock, name="lock-host"),
    path("hosts/<int:host_id>/unlock/", hosts.unlock, name="unlock-host"),
]
