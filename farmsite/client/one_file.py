"""Joins the client's modules into the one file that the site offers and the add-on holds.

They then share one namespace, so they import each other's names only with `from`.
"""

import ast
import re
from functools import cache
from importlib import import_module
from inspect import getsource

# Each uses only those before it.
MODULES = (
    "sessions.manifests",
    "farmsite.client.errors",
    "farmsite.client.trust",
    "farmsite.client.connection",
    "farmsite.client.drivers",
    "farmsite.client.job_file",
    "farmsite.client.transfers",
    "farmsite.client.file_records",
    "farmsite.client.inputs",
    "farmsite.client.uploads",
    "farmsite.client.downloads",
    "farmsite.client.wedges",
    "farmsite.client",
)
_OWN_IMPORT = re.compile(r"^from (__future__|farmsite|sessions)\S* import (\([^)]*\)|.*)\n", re.M)
_CLIENT_TYPE = "if TYPE_CHECKING:\n    from farmsite.client import Client\n"


@cache
def client_source() -> str:
    sources = [getsource(import_module(name)).replace(_CLIENT_TYPE, "") for name in MODULES]
    docstring = ast.get_docstring(ast.parse(sources[-1]), clean=False)
    sources[-1] = sources[-1].replace(f'"""{docstring}"""', '"""The client itself."""')
    head = f'"""{docstring}"""\n\nfrom __future__ import annotations\n'
    return "\n\n".join([head, *(_OWN_IMPORT.sub("", source) for source in sources)])
