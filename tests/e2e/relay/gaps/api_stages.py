"""Deployments and stages: moto has no snapshot, summary, date, canary or export of a stage."""

import time
from typing import Any

from relay.gaps.api_import import ANY_METHOD, INTEGRATION
from relay.gaps.api_state import Api, Snapshot, Stage
from relay.messages import Json, Request, Response, Send


def resources(api: Api, request: Request, send: Send) -> list[Json]:
    items: list[Json] = send(request.aside("GET", f"/restapis/{api.id}/resources")).json()["item"]
    for item in items:
        for method in item.get("resourceMethods", {}).values():
            method["authorizationType"] = method["authorizationType"] or "NONE"
            if (method["methodIntegration"] or {}).get("type") == "MOCK":
                method["methodIntegration"] |= {"uri": None, "httpMethod": None}
    return [without_nulls(item) for item in items]


def without_nulls(value: Any, name: str = "") -> Any:
    """AWS leaves out what is not set, but gives an empty mapping template as null."""
    if not isinstance(value, dict):
        return value
    if name in ("requestTemplates", "responseTemplates"):
        return {media: template or None for media, template in value.items()}
    return {key: without_nulls(item, key) for key, item in value.items() if item is not None}


def get_resources(api: Api, request: Request, send: Send) -> Response:
    items = resources(api, request, send)
    if "methods" not in request.params.get("embed", ""):
        for item in items:
            if "resourceMethods" in item:
                item["resourceMethods"] = {verb: {} for verb in item["resourceMethods"]}
    return Response.of({"item": items})


def create_deployment(api: Api, request: Request, send: Send) -> Response:
    methods = {
        item["path"]: item["resourceMethods"]
        for item in resources(api, request, send)
        if "resourceMethods" in item
    }
    if any("methodIntegration" not in m for verbs in methods.values() for m in verbs.values()):
        return Response.error(400, "BadRequestException", "No integration defined for method")

    asked = request.json()
    name = asked.get("stageName")
    existing = api.stages.get(name) if name else None
    if existing and existing.canary:
        return Response.error(400, "BadRequestException", f"Stage {name} has a canary")
    if existing:
        # moto would replace the stage, where AWS keeps its settings.
        del asked["stageName"]
    response = send(request.with_json(asked))
    if not response.ok:
        return response

    deployment = response.json()["id"]
    api.deployments[deployment] = Snapshot(methods, api.policy)
    now = int(time.time())
    if existing:
        values = {f"/variables/{k}": v for k, v in asked.get("variables", {}).items()}
        values["/deploymentId"] = deployment
        patch = [{"op": "replace", "path": path, "value": v} for path, v in values.items()]
        target = f"/restapis/{api.id}/stages/{name}"
        send(request.aside("PATCH", target, {"patchOperations": patch}))
        existing.deployment, existing.updated = deployment, now
    elif name:
        api.stages[name] = Stage(deployment, created=now, updated=now)
    return response.with_json(_deployment(response.json()))


def get_deployment(api: Api, request: Request, send: Send) -> Response:
    snapshot = api.deployments.get(request.params["deploymentId"])
    if snapshot is None:
        return Response.error(404, "NotFoundException", "Invalid Deployment identifier specified")
    answer = _deployment(send(request).json())
    if "apisummary" in request.params.get("embed", ""):
        answer["apiSummary"] = snapshot.summary()
    return Response.of(answer)


def get_export(api: Api, request: Request, send: Send) -> Response:
    """Only the integrations, respelt as AWS does."""
    stage = api.stages.get(request.params["stageName"])
    if stage is None:
        return Response.error(404, "NotFoundException", "Invalid stage identifier specified")
    paths: Json = {}
    for path, methods in api.deployments[stage.deployment].methods.items():
        for verb, method in methods.items():
            backend = method["methodIntegration"]
            shown = {key: backend[key] for key in ("httpMethod", "uri") if key in backend}
            shown["type"] = backend["type"].lower()
            key = ANY_METHOD if verb == "ANY" else verb.lower()
            paths.setdefault(path, {})[key] = {INTEGRATION: shown}
    return Response.of({"swagger": "2.0", "paths": paths})


def delete_deployment(api: Api, request: Request, send: Send) -> Response:
    response = send(request)
    if response.ok:
        del api.deployments[request.params["deploymentId"]]
    return response


def _deployment(answer: Json) -> Json:
    return {key: answer[key] for key in ("id", "description", "createdDate") if answer.get(key)}


def create_stage(api: Api, request: Request, send: Send) -> Response:
    asked = request.json()
    if asked["stageName"] in api.stages:
        return Response.error(409, "ConflictException", "Stage already exists")
    response = send(request)
    if not response.ok:
        return response
    now = int(time.time())
    api.stages[asked["stageName"]] = Stage(
        asked["deploymentId"], now, now, asked.get("tags", {}), asked.get("canarySettings")
    )
    return response.with_json(_stage(api, response.json()))


def update_stage(api: Api, request: Request, send: Send) -> Response:
    stage = api.stages.get(request.params["stageName"])
    if stage is None:
        return Response.error(404, "NotFoundException", "Invalid stage identifier specified")
    patch = request.json().get("patchOperations", [])
    if any(op["path"] == "/deploymentId" and op["value"] not in api.deployments for op in patch):
        return Response.error(400, "BadRequestException", "Deployment id does not exist")
    response = send(request)
    if not response.ok:
        return response
    if {"op": "remove", "path": "/canarySettings"} in patch:
        stage.canary = None
    stage.deployment, stage.updated = response.json()["deploymentId"], int(time.time())
    return response.with_json(_stage(api, response.json()))


def delete_stage(api: Api, request: Request, send: Send) -> Response:
    response = send(request)
    if response.ok:
        del api.stages[request.params["stageName"]]
    return response


def get_stage(api: Api, request: Request, send: Send) -> Response:
    response = send(request)
    return response.with_json(_stage(api, response.json())) if response.ok else response


def get_stages(api: Api, request: Request, send: Send) -> Response:
    return Response.of({"item": [_stage(api, item) for item in send(request).json()["item"]]})


def _stage(api: Api, answer: Json) -> Json:
    stage = api.stages[answer["stageName"]]
    known = {
        "createdDate": stage.created,
        "lastUpdatedDate": stage.updated,
        "tags": stage.tags or None,
        "canarySettings": stage.canary,
    }
    return dict(without_nulls(answer | known))


HANDLERS = {
    "CreateDeployment": create_deployment,
    "CreateStage": create_stage,
    "DeleteDeployment": delete_deployment,
    "DeleteStage": delete_stage,
    "GetDeployment": get_deployment,
    "GetExport": get_export,
    "GetResources": get_resources,
    "GetStage": get_stage,
    "GetStages": get_stages,
    "UpdateStage": update_stage,
}
