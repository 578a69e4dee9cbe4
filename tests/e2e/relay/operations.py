"""Names the operation behind an HTTP request, from botocore's API models."""

import re
from dataclasses import dataclass
from functools import cache
from urllib.parse import parse_qsl, unquote, urlsplit

import botocore.session

REST_SERVICES = {"apigateway", "iot", "lambda", "s3"}


@dataclass(frozen=True)
class Route:
    operation: str
    method: str
    path: re.Pattern[str]
    fixed_query: dict[str, str]
    names: dict[str, str]  # name on the wire -> name in the API
    required: frozenset[str]  # headers and query keys that tell it from others on its path


def _pattern(path: str) -> re.Pattern[str]:
    def group(label: re.Match[str]) -> str:
        return f"(?P<{label[1]}>{'.+' if label[2] else '[^/]+'})"

    return re.compile(re.sub(r"\{(\w+)(\+?)\}", group, path.rstrip("/")) + "/?")


@cache
def _routes(service: str) -> list[Route]:
    model = botocore.session.get_session().get_service_model(service)
    routes = []
    for operation in map(model.operation_model, model.operation_names):
        path, _, query = operation.http["requestUri"].partition("?")
        members = operation.input_shape.members if operation.input_shape else {}
        names = {
            shape.serialization.get("name", name): name
            for name, shape in members.items()
            if shape.serialization.get("location") in ("uri", "querystring")
        }
        fixed = dict(parse_qsl(query, keep_blank_values=True))
        # In S3, PutObject, CopyObject and UploadPart differ only in these.
        required = frozenset(
            shape.serialization["name"]
            for name, shape in members.items()
            if service == "s3"
            and name in operation.input_shape.required_members
            and shape.serialization.get("location") in ("header", "querystring")
        )
        method = operation.http["method"]
        routes.append(Route(operation.name, method, _pattern(path), fixed, names, required))
    # The most specific first: ImportRestApi is CreateRestApi's path with "?mode=import".
    return sorted(routes, key=lambda r: (-len(r.fixed_query), -len(r.required), r.path.groups))


def identify(
    service: str, method: str, target: str, headers: dict[str, str], body: bytes
) -> tuple[str, dict[str, str]]:
    """The operation's name and the parameters in its URL."""
    if "x-amz-target" in headers:
        return headers["x-amz-target"].rpartition(".")[2], {}
    if service not in REST_SERVICES:
        return dict(parse_qsl(body.decode(errors="replace"))).get("Action", "Unknown"), {}

    url = urlsplit(target)
    pairs = parse_qsl(url.query, keep_blank_values=True)
    # A list comes as a repeated key.
    query = {key: ",".join(v for k, v in pairs if k == key) for key, _ in pairs}
    for route in _routes(service):
        found = route.method == method and route.path.fullmatch(url.path)
        complete = route.required <= query.keys() | headers.keys()
        if found and complete and route.fixed_query.items() <= query.items():
            given = query | {key: unquote(value) for key, value in found.groupdict().items()}
            params = {route.names[key]: value for key, value in given.items() if key in route.names}
            return route.operation, params
    return "Unknown", {}
