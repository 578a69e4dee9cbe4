"""Routes each signed call to the emulator that hosts its service."""

import contextlib
import re
import threading
import uuid
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from relay import cloudtrail, loopback, operations
from relay.gaps import bucket_dates, iot, lambda_, rest_api, ssm
from relay.messages import Call, Gap, Json, Request, Response, Send

SCOPE = re.compile(r"Credential=(?P<key>[^/]+)/\d+/(?P<region>[^/]+)/(?P<service>[^/]+)/")


class Relay:
    """`ports` names the emulator of each service that `default_port` does not host."""

    def __init__(self, account: str, default_port: int, ports: Mapping[str, int] = {}) -> None:
        self.calls: list[Call] = []
        self.gateway = rest_api.RestApis()
        self._account = account
        self._default_port = default_port
        self._ports = ports
        self._gaps: dict[str, list[Gap]] = {
            "apigateway": [self.gateway],
            "iot": [iot.Iot()],
            "s3": [bucket_dates.BucketDates()],
            "ssm": [ssm.fill],
        }
        self._listeners: list[Callable[[Json], None]] = []
        self._denied: dict[Hashable, Callable[[Request], bool]] = {}
        self._throttled: list[Callable[[Request], bool]] = []
        # moto checks a condition and writes in two steps, where DynamoDB takes one.
        self._locks = {service: threading.Lock() for service in [*self._gaps, "dynamodb"]}
        # With no lock, since a function calls Lambda while it is being invoked.
        self.fill("lambda", lambda_.fill)
        self._server = loopback.Server(self._handle)
        self.url = f"http://{self._server.address}"

    def close(self) -> None:
        self._server.close()

    def listen(self, listener: Callable[[Json], None]) -> None:
        """Gives the listener each write's event, before the caller has its answer."""
        self._listeners.append(listener)

    def fill(self, service: str, gap: Gap) -> None:
        """Adds a gap that only one of the emulators has."""
        self._gaps.setdefault(service, []).append(gap)

    def deny(self, caller: str, operation: str) -> None:
        """Answers as IAM does when a policy lacks the action."""
        call = caller, operation
        self._denied[call] = lambda request: (request.access_key, request.operation) == call

    def allow(self, caller: str, operation: str) -> None:
        del self._denied[caller, operation]

    @contextlib.contextmanager
    def denying(self, is_meant: Callable[[Request], bool]) -> Iterator[None]:
        """For a caller whose access key is not known beforehand."""
        self._denied[is_meant] = is_meant
        try:
            yield
        finally:
            del self._denied[is_meant]

    @contextlib.contextmanager
    def throttling(self, is_meant: Callable[[Request], bool]) -> Iterator[None]:
        """Answers some calls as API Gateway does when the account is over its quota."""
        self._throttled.append(is_meant)
        try:
            yield
        finally:
            self._throttled.remove(is_meant)

    def _handle(self, method: str, target: str, headers: dict[str, str], body: bytes) -> Response:
        scope = SCOPE.search(headers.get("authorization", ""))
        if not scope:
            return Response.error(403, "MissingAuthenticationToken", "The request is not signed")
        operation, params = operations.identify(scope["service"], method, target, headers, body)
        request = Request(
            method=method,
            target=target,
            headers=headers,
            body=body,
            account=self._account,
            region=scope["region"],
            service=scope["service"],
            access_key=scope["key"],
            operation=operation,
            params=params,
        )
        with self._locks.get(request.service) or contextlib.nullcontext():
            response = self._answer(request)
            request_id = dict.fromkeys(("x-amzn-requestid", "x-amz-request-id"), str(uuid.uuid4()))
            call = Call(request, replace(response, headers=response.headers | request_id))
            self.calls.append(call)
        if event := cloudtrail.event(call):
            for listener in self._listeners:
                listener(event)
        return call.response

    def _answer(self, request: Request) -> Response:
        if any(is_meant(request) for is_meant in list(self._denied.values())):
            message = f"{request.access_key} is not authorized to perform {request.operation}"
            if request.service == "s3":
                return Response.s3_error(403, "AccessDenied", message)
            return Response.error(403, "AccessDeniedException", message)
        if any(is_meant(request) for is_meant in self._throttled):
            return Response.error(429, "TooManyRequestsException", "Too Many Requests")
        send: Send = self._send
        for gap in self._gaps.get(request.service, []):
            send = partial(_through, gap, send)
        return send(request)

    def _send(self, request: Request) -> Response:
        port = self._ports.get(request.service, self._default_port)
        return loopback.fetch(port, request.method, request.target, request.headers, request.body)


def _through(gap: Gap, send: Send, request: Request) -> Response:
    return gap(request, send)
