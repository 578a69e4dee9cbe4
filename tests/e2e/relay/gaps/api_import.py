"""OpenAPI bodies: moto refuses, or fails on, several that AWS takes."""

from collections.abc import Iterator
from typing import Any

import yaml

from relay.messages import Json, Request

ANY_METHOD = "x-amazon-apigateway-any-method"
INTEGRATION = "x-amazon-apigateway-integration"
POLICY = "x-amazon-apigateway-policy"


def definition(request: Request) -> Json:
    body = request.json() or yaml.safe_load(request.body)
    return body if isinstance(body, dict) else {}


def _references(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        if "$ref" in value:
            yield value["$ref"]
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _references(item)


def _leave_out_broken_methods(body: Json) -> list[str]:
    """A mistyped model costs its route and gives a warning. The wording is ours."""
    models = body.get("definitions") or body.get("components", {}).get("schemas", {})
    warnings = []
    for path, methods in body.get("paths", {}).items():
        for verb, method in list(methods.items()):
            if any(name.rpartition("/")[2] not in models for name in _references(method)):
                del methods[verb]
                warnings.append(f"Unable to put method '{verb.upper()}' at '{path}': no such model")
    return warnings


def for_moto(request: Request) -> tuple[Request, list[str]]:
    """The request that makes moto do what AWS would, and the warnings that AWS would give."""
    body = definition(request)
    warnings = _leave_out_broken_methods(body)
    if body.pop("swagger", None):
        body["openapi"] = "3.0.1"  # moto reads only the paths, which the two versions share
    body.setdefault("info", {}).setdefault("description", "")
    for path in body.get("paths", {}).values():
        if ANY_METHOD in path:
            path["any"] = path.pop(ANY_METHOD)
        for method in path.values():
            if INTEGRATION in method:
                integration = method[INTEGRATION]
                integration["type"] = integration["type"].upper()
                if integration["type"] == "MOCK":
                    integration |= {"uri": "", "httpMethod": ""}
    return request.with_json(body), warnings
