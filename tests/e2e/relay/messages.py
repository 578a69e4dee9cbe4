"""What passes through the relay."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self
from xml.etree import ElementTree

Json = dict[str, Any]


def _object(body: bytes) -> Json:
    try:
        value = json.loads(body)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: dict[str, str]  # names in lower case
    body: bytes
    account: str
    region: str
    service: str
    access_key: str
    operation: str
    params: dict[str, str]  # from the path and the query, under their API names

    def json(self) -> Json:
        return _object(self.body)

    def with_json(self, body: Json) -> Self:
        return replace(self, body=json.dumps(body).encode())

    def aside(self, method: str, target: str, body: Json | None = None) -> Self:
        """Another REST call by the same caller, for the emulator alone."""
        content = b"" if body is None else json.dumps(body).encode()
        return replace(self, method=method, target=target, body=content)


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict[str, str]  # names in lower case
    body: bytes

    @classmethod
    def of(cls, body: Json, status: int = 200) -> Self:
        content = b"" if status == 204 else json.dumps(body).encode()
        return cls(status, {"content-type": "application/json"}, content)

    @classmethod
    def error(cls, status: int, code: str, message: str) -> Self:
        headers = {"content-type": "application/json", "x-amzn-errortype": code}
        return cls(status, headers, json.dumps({"__type": code, "message": message}).encode())

    @classmethod
    def s3_error(cls, status: int, code: str, message: str) -> Self:
        root = ElementTree.Element("Error")
        ElementTree.SubElement(root, "Code").text = code
        ElementTree.SubElement(root, "Message").text = message
        body = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
        return cls(status, {"content-type": "application/xml"}, body)

    @property
    def ok(self) -> bool:
        return self.status < 400

    def json(self) -> Json:
        return _object(self.body)

    def with_json(self, body: Json) -> Self:
        return replace(self, body=json.dumps(body).encode())

    def failure(self) -> tuple[str, str] | None:
        """The error's code and message, whichever protocol carried them."""
        if self.ok:
            return None
        if self.body.startswith(b"<?xml"):
            root = ElementTree.fromstring(self.body)
            return root.findtext(".//{*}Code", ""), root.findtext(".//{*}Message", "")
        body = self.json()
        code = self.headers.get("x-amzn-errortype") or body.get("__type") or "InternalFailure"
        return code.split(":")[0].split("#")[-1], body.get("message") or body.get("Message", "")


Send = Callable[[Request], Response]
"""Hands a request to the emulator."""

Gap = Callable[[Request, Send], Response]
"""Answers a request as AWS would, with the emulator's help."""


@dataclass(frozen=True)
class Call:
    """One line of the relay's log."""

    request: Request
    response: Response

    @property
    def caller(self) -> str:
        return self.request.access_key

    @property
    def service(self) -> str:
        return self.request.service

    @property
    def operation(self) -> str:
        return self.request.operation

    @property
    def is_write(self) -> bool:
        """Anything not known to be a read, so that an unnamed call is never overlooked."""
        return not self.operation.startswith(("Get", "List", "Describe", "Head", "Query", "Scan"))

    def __repr__(self) -> str:
        return f"{self.caller} {self.service}:{self.operation} {self.response.status}"
