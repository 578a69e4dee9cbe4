"""OpenAPI bodies: moto refuses, or fails on, several that AWS takes."""

import yaml

from relay.messages import Json, Request

INTEGRATION = "x-amazon-apigateway-integration"
POLICY = "x-amazon-apigateway-policy"


def definition(request: Request) -> Json:
    body = request.json() or yaml.safe_load(request.body)
    return body if isinstance(body, dict) else {}


def for_moto(request: Request) -> Request:
    body = definition(request)
    if body.pop("swagger", None):
        body["openapi"] = "3.0.1"  # moto reads only the paths, which the two versions share
    body.setdefault("info", {}).setdefault("description", "")
    for path in body.get("paths", {}).values():
        for method in path.values():
            if INTEGRATION in method:
                integration = method[INTEGRATION]
                integration["type"] = integration["type"].upper()
                if integration["type"] == "MOCK":
                    integration |= {"uri": "", "httpMethod": ""}
    return request.with_json(body)
