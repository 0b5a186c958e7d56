from django.contrib import auth
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from sessions.access.tokens import redeem_sign_in

with_password = LoginView.as_view(
    template_name="dashboard/sign_in.html", redirect_authenticated_user=True
)


@never_cache
@require_GET
def with_link(request: HttpRequest, token: str) -> HttpResponse:
    user = redeem_sign_in(token)
    if user is not None:
        auth.login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    if request.user.is_authenticated:
        return redirect("dashboard:home")
    return render(request, "dashboard/sign_in.html", {"spent_link": True}, status=403)
