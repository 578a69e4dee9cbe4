"""Lambda: no emulator lists provisioned concurrency, and ministack takes that for `GetFunction`."""

from relay.messages import Request, Response, Send

UNKNOWN = "ListProvisionedConcurrencyConfigs"


def fill(request: Request, send: Send) -> Response:
    if request.operation == UNKNOWN:
        return Response.of({"ProvisionedConcurrencyConfigs": []})
    return send(request)
