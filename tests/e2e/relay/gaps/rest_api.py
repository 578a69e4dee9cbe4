"""REST APIs: moto ignores a body's policy, shows a policy as it was sent, and cannot tag."""

import json
import re

import yaml

from relay.gaps import api_import, api_policy, api_stages
from relay.gaps.api_state import Api, Snapshot
from relay.messages import Json, Request, Response, Send

TAGGED = re.compile(r"::/restapis/(?P<api>[^/]+)(/stages/(?P<stage>[^/]+))?$")


class RestApis:
    def __init__(self) -> None:
        self._apis: dict[str, Api] = {}

    def served(self, api_id: str, stage: str) -> Snapshot:
        """What callers of the stage get."""
        api = self._apis[api_id]
        return api.deployments[api.stages[stage].deployment]

    def __call__(self, request: Request, send: Send) -> Response:
        try:
            if request.operation in ("PutRestApi", "ImportRestApi"):
                return self._import(request, send)
            return self._answer(request, send)
        except (json.JSONDecodeError, yaml.YAMLError) as error:
            return Response.error(400, "BadRequestException", f"Invalid document: {error}")

    def _import(self, request: Request, send: Send) -> Response:
        request, warnings = api_import.for_moto(request)
        if warnings and request.params.get("failOnWarnings") == "true":
            return Response.error(400, "BadRequestException", "\n".join(warnings))
        response = self._answer(request, send)
        if warnings and response.ok:
            return response.with_json(response.json() | {"warnings": warnings})
        return response

    def _answer(self, request: Request, send: Send) -> Response:
        match request.operation:
            case "GetTags" | "TagResource" | "UntagResource":
                return self._tags(request)
            case "CreateRestApi" | "ImportRestApi":
                return self._create(request, send)
            case "GetRestApis":
                return Response.of({"item": [self._show(i) for i in send(request).json()["item"]]})
        if "restApiId" not in request.params:
            return send(request)

        api = self._apis.get(request.params["restApiId"])
        if api is None:
            named = f"{request.account}:{request.params['restApiId']}"
            message = f"Invalid API identifier specified {named}"
            return Response.error(404, "NotFoundException", message)
        match request.operation:
            case "GetRestApi":
                return Response.of(self._show(send(request).json()))
            case "PutRestApi" | "UpdateRestApi":
                policy = _policy_after(api, request)
                response = send(request)
                if not response.ok:
                    return response
                api.policy = api_policy.stored(policy, api.arn)
                return response.with_json(self._show(response.json()))
            case "DeleteRestApi":
                del self._apis[api.id]
        handler = api_stages.HANDLERS.get(request.operation)
        return handler(api, request, send) if handler else send(request)

    def _create(self, request: Request, send: Send) -> Response:
        if request.operation == "ImportRestApi":
            policy, tags = api_import.definition(request).get(api_import.POLICY), {}
        else:
            asked = request.json()
            policy, tags = json.loads(asked.get("policy") or "null"), asked.get("tags", {})
        response = send(request)
        if not response.ok:
            return response
        api_id = response.json()["id"]
        arn = f"arn:aws:execute-api:{request.region}:{request.account}:{api_id}"
        self._apis[api_id] = Api(api_id, arn, tags, api_policy.stored(policy, arn))
        return Response.of(self._show(response.json()), status=201)

    def _show(self, answer: Json) -> Json:
        api = self._apis[answer["id"]]
        policy = api_policy.shown(api.policy) if api.policy else None
        return dict(api_stages.without_nulls(answer | {"policy": policy, "tags": api.tags or None}))

    def _tags(self, request: Request) -> Response:
        named = TAGGED.search(request.params["resourceArn"])
        api = self._apis.get(named["api"]) if named else None
        owner = api.stages.get(named["stage"]) if api and named and named["stage"] else api
        if owner is None:
            return Response.error(404, "NotFoundException", "Invalid resource identifier specified")
        if request.operation == "GetTags":
            return Response.of({"tags": owner.tags})
        owner.tags |= request.json().get("tags", {})
        for key in request.params.get("tagKeys", "").split(","):
            owner.tags.pop(key, None)
        return Response.of({}, status=204)


def _policy_after(api: Api, request: Request) -> Json | None:
    policy = api.policy
    if request.operation == "PutRestApi":
        # An overwrite clears a policy that the body lacks.
        kept = None if request.params.get("mode") == "overwrite" else policy
        return api_import.definition(request).get(api_import.POLICY) or kept
    for op in request.json().get("patchOperations", []):
        if op["path"] == "/policy":
            policy = json.loads(op.get("value") or "null")
    return policy
