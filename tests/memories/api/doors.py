"""Every route, page and MCP tool, found by introspection."""

import json
import re
from dataclasses import dataclass, field
from uuid import uuid4

from django.urls import URLResolver, get_resolver

from memories.access.actors import Permission
from memories.access.addresses import ROUTE
from memories.api.base import PREFIX
from reasoningbank.api import api
from tests.memories.api.world import SAMPLES, body_for, id_fields

PARAMETER = re.compile(r"<.*?>|\{.*?\}")
OPEN = re.compile(r"/(healthz|readyz|sign-in(/.*)?|sign-out|switch-bank)")
FORM = SAMPLES | {"action": "retire", "role": "viewer", "format": "csv", "kind": ""}

# Views that are neither ninja's nor pages, and what they ask of a key.
BY_HAND = {
    "/v1/traces": ("POST", Permission.REPORT),
    "/metrics": ("GET", Permission.READ),
    f"{PREFIX}/openapi.json": ("GET", Permission.READ),
    f"{PREFIX}/docs": ("GET", Permission.READ),
}


@dataclass
class Door:
    method: str
    path: str
    permission: Permission | None
    schema: dict = field(default_factory=dict)
    is_page: bool = False

    def __str__(self):
        return f"{self.method} {self.path}"

    @property
    def takes_id(self):
        return bool(PARAMETER.search(self.path))

    def knock(self, client, row=None, ids=None, *, under=""):
        path = under + PARAMETER.sub(row or str(uuid4()), self.path)
        if self.is_page:
            return client.post(path, FORM | (ids or {})) if self.method == "POST" else client.get(path)
        needed = {
            name: str(uuid4()) for name in id_fields(self.schema) if name in self.schema.get("required", ())
        }
        body = json.dumps(body_for(self.schema, needed | (ids or {})))
        return client.generic(self.method, path, body, "application/json")


def _views(patterns, prefix="/"):
    for entry in patterns:
        if isinstance(entry, URLResolver):
            yield from _views(entry.url_patterns, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern), entry.callback


def _operations():
    document = api.get_openapi_schema(path_prefix=PREFIX + "/")
    for router in api._get_bound_routers():
        for path, view in router.path_operations.items():
            for operation in view.operations:
                [method], [guard] = operation.methods, operation.auth_callbacks or [None]
                body = document["paths"][PREFIX + path][method.lower()].get("requestBody", {})
                name = re.search(r"schemas/(\w+)", str(body.get("content", {}).get("application/json")))
                schema = document["components"]["schemas"][name[1]] if name else {}
                yield Door(method, PREFIX + path, getattr(guard, "permission", None), schema)


def doors():
    """A door whose permission is None is guarded in no way that is known here."""
    found = list(_operations())
    routes = {PARAMETER.sub("", door.path) for door in found}
    # A page has a route with its bank and one without. They are one door: see `under` in `knock`.
    views = ((path.replace(ROUTE, ""), view) for path, view in _views(get_resolver().url_patterns))
    for path, view in dict.fromkeys(views):
        if path in BY_HAND:
            found.append(Door(BY_HAND[path][0], path, BY_HAND[path][1]))
        elif permission := getattr(view, "permission", None):
            found += [Door(method, path, permission, is_page=True) for method in ("GET", "POST")]
        elif not (OPEN.fullmatch(path) or PARAMETER.sub("", path) in routes or _is_not_found(path)):
            found.append(Door("GET", path, None))
    return found


def _is_not_found(path):
    """ninja's own root is hidden by the first of our two patterns for unknown routes."""
    return path.startswith("/^api/") or path == PREFIX + "/"
