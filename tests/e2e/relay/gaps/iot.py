"""IoT policies: moto has no tags, creation date or paging, and takes any version as the default."""

from dataclasses import dataclass
from urllib.parse import quote

from relay.messages import Request, Response, Send

PAGE = 250


@dataclass
class Policy:
    created: float
    tags: dict[str, str]


class Iot:
    def __init__(self) -> None:
        self._policies: dict[str, Policy] = {}

    def __call__(self, request: Request, send: Send) -> Response:
        if request.operation in ("ListTagsForResource", "TagResource", "UntagResource"):
            return self._tags(request)
        name = request.params.get("policyName", "")
        if request.operation == "SetDefaultPolicyVersion":
            version = send(request.aside("GET", request.target))
            if not version.ok:
                return version
        response = send(request)
        if not response.ok:
            return response
        match request.operation:
            case "CreatePolicy":
                tags = {tag["Key"]: tag.get("Value", "") for tag in request.json().get("tags", [])}
                versions = send(request.aside("GET", f"/policies/{quote(name)}/version")).json()
                self._policies[name] = Policy(versions["policyVersions"][0]["createDate"], tags)
            case "DeletePolicy":
                del self._policies[name]
            case "GetPolicy":
                dates = {"creationDate": self._policies[name].created}
                return response.with_json(response.json() | dates)
            case "ListPolicies":
                return _page(request, response)
        return response

    def _tags(self, request: Request) -> Response:
        body = request.json()
        arn = request.params.get("resourceArn") or body["resourceArn"]
        policy = self._policies.get(arn.partition(":policy/")[2])
        if policy is None:
            return Response.error(404, "ResourceNotFoundException", f"{arn} does not exist")
        if request.operation == "ListTagsForResource":
            return Response.of({"tags": [{"Key": k, "Value": v} for k, v in policy.tags.items()]})
        policy.tags |= {tag["Key"]: tag.get("Value", "") for tag in body.get("tags", [])}
        for key in body.get("tagKeys", []):
            policy.tags.pop(key, None)
        return Response.of({})


def _page(request: Request, response: Response) -> Response:
    policies = response.json()["policies"]
    start = int(request.params.get("marker", 0))
    end = start + int(request.params.get("pageSize", PAGE))
    more = {"nextMarker": str(end)} if end < len(policies) else {}
    return response.with_json({"policies": policies[start:end]} | more)
