"""Older SDKs sign IoT's calls as `execute-api`, and AWS tells them apart by the host name."""

from urllib.parse import urlsplit

from relay import loopback
from relay.messages import Response


def in_front_of(relay_url: str) -> loopback.Server:
    """An endpoint whose every call reaches the relay as IoT's."""
    port = urlsplit(relay_url).port or 80

    def forward(method: str, target: str, headers: dict[str, str], body: bytes) -> Response:
        signature = headers.get("authorization", "").replace("/execute-api/", "/iot/")
        return loopback.fetch(port, method, target, headers | {"authorization": signature}, body)

    return loopback.Server(forward)
