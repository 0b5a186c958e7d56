"""The list of jobs, its bulk actions, and moving one job to the top."""

from django.urls import path

from farmsite.dashboard.views.jobs import bulk, rush
from farmsite.dashboard.views.jobs.listing import JobsPage

urlpatterns = [
    path("jobs/", JobsPage.as_view(), name="jobs"),
    path("jobs/bulk/<slug:verb>/", bulk.ask_or_apply, name="bulk-jobs"),
    path("jobs/<int:job_id>/rush/", rush.RushPage.as_view(), name="rush"),
    path("jobs/<int:job_id>/boost/", rush.boost, name="boost-job"),
    path("jobs/<int:job_id>/end-boost/", rush.end_boost, name="end-boost"),
    path("jobs/<int:job_id>/pin/", rush.pin, name="pin-job"),
    path("jobs/<int:job_id>/unpin/", rush.unpin, name="unpin-job"),
]
