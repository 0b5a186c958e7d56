"""Everything under /api/: the routes, their OpenAPI schema, and the page that shows it."""

from csp.constants import UNSAFE_INLINE
from csp.decorators import csp_update
from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from farmsite.api.attention import AttentionViewSet
from farmsite.api.docs import DocsView
from farmsite.api.forecast import ForecastViewSet
from farmsite.api.handover import HandoverView
from farmsite.api.invitations import InvitationView
from farmsite.api.rush import RushViewSet
from layers.api.batches import BatchViewSet
from layers.api.commands import CommandViewSet
from layers.api.depends import DependencyViewSet
from layers.api.frames import FrameViewSet
from layers.api.jobs import JobViewSet
from layers.api.layers import LayerViewSet
from layers.api.notes import NoteViewSet
from layers.api.notifications import DeliveryViewSet, WebhookViewSet
from layers.api.presets import PresetViewSet
from layers.api.templates import JobTemplateViewSet
from reservations.api.allotments import AllotmentViewSet
from reservations.api.views import ReservationViewSet
from sessions.api.account import MeView, TokenViewSet
from sessions.api.grants import GrantViewSet
from sessions.api.history import AuditViewSet, EventViewSet
from sessions.api.hosts import HostViewSet
from sessions.api.limits import LimitViewSet
from sessions.api.missing import NoSuchRouteView
from sessions.api.paths import PathMappingViewSet
from sessions.api.pools import PoolViewSet
from sessions.api.rm_state import RMStateView
from sessions.api.sessions import SessionViewSet
from sessions.api.slots import SlotViewSet
from sessions.api.usage import UsageView
from sessions.api.users import UserViewSet
from sessions.burst.api import BurstAgentViewSet, HostShapeViewSet

router = SimpleRouter()
router.register("jobs", JobViewSet)
router.register("job-templates", JobTemplateViewSet)
router.register("presets", PresetViewSet)
router.register("layers", LayerViewSet)
router.register("frames", FrameViewSet)
router.register("commands", CommandViewSet)
router.register("depends", DependencyViewSet)
router.register("hosts", HostViewSet)
router.register("host-shapes", HostShapeViewSet)
router.register("burst-agents", BurstAgentViewSet)
router.register("limits", LimitViewSet)
router.register("pools", PoolViewSet)
router.register("sessions", SessionViewSet)
router.register("reservations", ReservationViewSet)
router.register("grants", GrantViewSet)
router.register("slots", SlotViewSet)
router.register("audit", AuditViewSet)
router.register("events", EventViewSet)
router.register("tokens", TokenViewSet)
router.register("users", UserViewSet)
router.register("notes", NoteViewSet)
router.register("webhooks", WebhookViewSet)
router.register("deliveries", DeliveryViewSet)
router.register("path-mappings", PathMappingViewSet)
router.register("allotments", AllotmentViewSet)
router.register("attention", AttentionViewSet, basename="attention")

# The split view keeps scripts out of the page; Swagger UI does need inline styles.
docs = csp_update({"style-src": ["'self'", UNSAFE_INLINE]})(DocsView.as_view(url_name="api:schema"))

app_name = "api"
urlpatterns = [
    re_path(
        rf"^v1/jobs/(?P<pk>{RushViewSet.lookup_value_regex})/boost/$",
        RushViewSet.as_view({"get": "preview", "post": "boost"}, detail=True),
        name="job-boost",
    ),
    path("v1/batches/", BatchViewSet.as_view({"post": "create"}), name="batches"),
    path("v1/enrolment-tokens/", InvitationView.as_view(), name="enrolment-tokens"),
    path("v1/forecast/", ForecastViewSet.as_view({"post": "forecast"}), name="forecast"),
    path("v1/forecast/apply/", ForecastViewSet.as_view({"post": "apply"}), name="forecast-apply"),
    path("v1/handover/", HandoverView.as_view(), name="handover"),
    path("v1/usage/", UsageView.as_view(), name="usage"),
    path("v1/", include(router.urls)),
    path("v1/", include("layers.api.file_urls")),
    path("v1/me/", MeView.as_view(), name="me"),
    path("v1/", include("sessions.api.passwords")),
    path("v1/rm-state/", RMStateView.as_view(), name="rm-state"),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", docs, name="docs"),
    re_path("", NoSuchRouteView.as_view()),
]
