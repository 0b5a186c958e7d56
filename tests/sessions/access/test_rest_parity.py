"""Whatever a page or the admin can change, REST can change through the same action.

An action is a function that takes an `actor` and lies outside the views. Which ones a view calls
is read from its code, starting at the URL patterns and the admin's registry: nothing is listed.
"""

import inspect
from functools import cached_property, partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace

from django.contrib import admin
from django.test import RequestFactory

from layers.models import Command
from sessions.access.models import User
from sessions.access.passwords import finish_password_change, set_password
from tests.sessions.access.test_routes import patterns

PROJECT = {"farmsite", "layers", "reservations", "sessions"}
VIEWS = {"api", "dashboard", "admin", "admin_tools", "bulk_actions", "viewsets"}
# These take an actor too, but change nothing.
CHECKS = ("require_", "changeable_", "admit", "pools_open_to")
WRITES = {"record", "save", "delete", "create", "bulk_create", "get_or_create", "update_or_create"}


def is_ours(module):
    return module.partition(".")[0] in PROJECT


def is_view_code(module):
    return is_ours(module) and not VIEWS.isdisjoint(module.split("."))


def is_view_class(kind):
    """One that is made at run time bears its metaclass's module, so its bases count too."""
    return any(is_view_code(base.__module__) for base in kind.__mro__)


def names_in(code):
    inner = (names_in(one) for one in code.co_consts if isinstance(one, CodeType))
    return set(code.co_names).union(*inner)


class Reach:
    """Follows what the views refer to, and stops at the first function outside them."""

    def __init__(self, *roots, owner=None):
        self.actions, self.writers, self.owner = set(), set(), owner
        seen, todo = {}, list(roots)
        while todo:
            thing = todo.pop()
            if id(thing) not in seen:
                seen[id(thing)] = thing
                todo += self._parts(thing)

    def _parts(self, thing):
        kind = type(thing)  # Unlike isinstance, this wakes no lazy object.
        if kind is FunctionType:
            cells = [cell.cell_contents for cell in thing.__closure__ or ()]
            return [*cells, getattr(thing, "__wrapped__", None), *self._used_by(thing)]
        if kind is partial:
            return [thing.func, thing.args, thing.keywords]
        if kind in (staticmethod, classmethod, MethodType):
            return [thing.__func__]
        if kind in (property, cached_property):
            return [thing.fget if kind is property else thing.func]
        if issubclass(kind, dict):
            return list(thing.values())
        if issubclass(kind, list | tuple):
            return list(thing)
        if issubclass(kind, type):
            return [dict(vars(base)) for base in thing.__mro__ if is_view_class(base)]
        if is_view_code(kind.__module__) and not issubclass(kind, admin.AdminSite):
            return [kind, getattr(thing, "__dict__", None)]
        return []

    def _used_by(self, function):
        module, code = function.__globals__["__name__"], function.__code__
        if not is_view_code(module):
            takes_actor = is_ours(module) and "actor" in inspect.getargs(code).args
            if takes_actor and not function.__name__.startswith(CHECKS):
                self.actions.add(name_of(function))
            return []
        names = names_in(code)
        if names & WRITES or names >= {"objects", "update"}:
            self.writers.add(name_of(function))
        used = [function.__globals__.get(name) for name in names]
        holders = [one for one in used if type(one) is ModuleType and is_ours(one.__name__)]
        for holder in filter(None, [*holders, self.owner]):
            used += [inspect.getattr_static(holder, name, None) for name in names]
        return [*used, function.__defaults__]


def name_of(function):
    return f"{function.__module__}.{function.__qualname__}"


def rest_actions():
    """Only from the methods that a route leads to."""
    found = set()
    for route, view in patterns():
        if route.startswith("api/v1/"):
            methods = getattr(view, "actions", None) or {m: m for m in view.cls.http_method_names}
            handlers = [getattr(view.cls, name, None) for name in methods.values()]
            found |= Reach(*handlers, owner=view.cls).actions
    return found


def pages():
    views = [view for route, view in patterns() if not route.startswith(("api/", "admin/"))]
    return Reach(*views, *(getattr(view, "view_class", None) for view in views))


def the_admin():
    return Reach(admin.site.__class__, *admin.site._registry.values())


def lacking(reach):
    in_rest = rest_actions()
    # Django's own password forms save the row, and then take `set_password`'s last step.
    if name_of(set_password) in in_rest:
        in_rest.add(name_of(finish_password_change))
    return sorted(reach.actions - in_rest)


def test_rest_has_every_action_of_the_pages():
    assert lacking(pages()) == [], "Give each a REST route."


def test_rest_has_every_action_of_the_admin():
    assert lacking(the_admin()) == [], "Give each a REST route."


def test_no_page_writes_by_itself():
    assert pages().writers | the_admin().writers == set(), "Move the change into an action."


def test_the_admin_changes_nothing_but_through_actions():
    """As a library's page would, or a plain `ModelAdmin`."""
    request = RequestFactory().get("/")
    request.user = User(is_active=True, is_superuser=True)
    for model, page in admin.site._registry.items():
        assert not page.has_delete_permission(request), model
        if page.has_add_permission(request) or page.has_change_permission(request):
            assert is_view_code(page.save_model.__module__), model
            assert Reach(page.form, page.save_model).actions, model
        for function, name, _ in page._get_base_actions():
            assert Reach(function).actions, (model, name)


def test_rest_has_every_verb_of_the_one_action_that_queues_commands():
    routes = " ".join(route for route, _ in patterns() if route.startswith("api/v1/"))
    verbs = set(Command.Verb) - {Command.Verb.MARK_STALE}  # Only the farm itself queues that.
    assert [verb for verb in verbs if f"/{verb.removesuffix('-job')}/" not in routes] == []


def module(name, source, **names):
    names["__name__"] = name
    exec(source, names)
    return SimpleNamespace(**names)


def test_a_new_button_is_noticed():
    """Or else the tests above could not fail."""
    new = module("layers.actions.archive", "def archive(job_id, *, actor): ...")
    source = """
from farmsite.dashboard.buttons import button
from sessions.access.admin_tools import bulk_action

VERBS = {"archive": (lambda *ids, **how: archive(*ids, **how),)}
pressed = button(lambda actor, reason, verb: VERBS[verb][0](1, actor=actor))
ticked = bulk_action("archive", "Archive", archive)
direct = button(lambda actor, reason, job: job.save())
"""
    page = module("farmsite.dashboard.views.archive", source, archive=new.archive)
    for view in page.pressed, page.ticked:
        assert lacking(Reach(view)) == ["layers.actions.archive.archive"]
    assert Reach(page.direct).writers
    assert "layers.actions.rescue.retry_elsewhere" in pages().actions
    assert "layers.actions.notifications.save_webhook" in the_admin().actions
