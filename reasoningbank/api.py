import re
from collections.abc import Callable
from functools import cache, wraps
from typing import Any
from urllib.parse import quote

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from ninja import NinjaAPI, Swagger
from ninja.errors import HttpError, ValidationError
from ninja.renderers import BaseRenderer
from pydantic_core import to_json

import analytics.api
import analytics.evaluation_api
import analytics.failure_api
from memories.api import (
    bank,
    checkpoints,
    judges,
    lessons,
    llm,
    matts,
    privacy,
    retrieval,
    review,
    trajectories,
    transfer,
)
from memories.api.base import READ
from memories.api.json_parser import JsonParser
from memories.api.problems import Problem, problem
from memories.errors import NotFound, Refusal

ERRORS = {
    "4XX": "Refused: `code` is stable, and `detail` names the cause and the field.",
    "503": "Postgres or the embedder is unavailable. Try again after `Retry-After` seconds.",
}


class JsonRenderer(BaseRenderer):
    """Renders with pydantic, as MCP and the commands do. It is several times faster than ninja's own."""

    media_type = "application/json"

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> bytes:
        return to_json(data)


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Any) -> str:
        return str(operation.view_func.__name__)

    def get_openapi_schema(self, **options: Any) -> Any:
        schema = super().get_openapi_schema(**options)
        schema["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        content = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
        for methods in schema["paths"].values():
            for operation in methods.values():
                operation["responses"] |= {
                    status: {"description": meaning, "content": content} for status, meaning in ERRORS.items()
                }
        return schema


def _for_people_or_keys(view: Callable[..., HttpResponse]) -> Any:
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            if not request.user.is_authenticated:
                READ(request)
        except Refusal as refusal:
            in_a_browser = "text/html" in request.headers.get("Accept", "")
            sign_in = f"{reverse('sign-in')}?next={request.path}"
            return redirect(sign_in) if in_a_browser else problem(request, refusal)
        return view(request, **arguments)

    return guarded


def _naming_ignored_parameters(view: Callable[..., HttpResponse]) -> Any:
    """Refusing an unknown query parameter would break released programs, so the reply only names it."""

    @wraps(view)
    def answer(request: HttpRequest, **arguments: Any) -> HttpResponse:
        response = view(request, **arguments)
        if request.GET and request.resolver_match:
            path = "/" + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", request.resolver_match.route)
            known = _query_parameters()[path, str(request.method).lower()]
            if unknown := [quote(name[:50], safe="") for name in request.GET if name not in known]:
                response["Warning"] = (
                    f'299 - "Unknown query parameters were ignored: {", ".join(unknown[:10])}"'
                )
        return response

    return answer


@cache
def _query_parameters() -> dict[tuple[str, str], set[str]]:
    return {
        (path, method): {each["name"] for each in operation["parameters"] if each["in"] == "query"}
        for path, methods in api.get_openapi_schema()["paths"].items()
        for method, operation in methods.items()
    }


def no_such_route(request: HttpRequest) -> HttpResponse:
    return problem(request, NotFound("There is no such route. Routes have no trailing slash."))


api = Api(
    title="ReasoningBank",
    renderer=JsonRenderer(),
    version="1",
    description="Get lessons before a task, and report the run after it.",
    urls_namespace="api",
    auth=READ,
    parser=JsonParser(),
    docs=Swagger(settings={"validatorUrl": None}),
    docs_decorator=_for_people_or_keys,
)
api.add_decorator(_naming_ignored_parameters, mode="view")
for failure in (Exception, HttpError, ValidationError):
    api.add_exception_handler(failure, problem)
for module in (
    retrieval,
    trajectories,
    lessons,
    review,
    matts,
    checkpoints,
    bank,
    llm,
    transfer,
    analytics.api,
    analytics.failure_api,
    analytics.evaluation_api,
    judges,
    privacy,
):
    api.add_router("", module.router)
