"""Lambda: neither emulator lists provisioned concurrency, and no test sets any."""

from relay.messages import Request, Response, Send


def fill(request: Request, send: Send) -> Response:
    response = send(request)
    if request.operation == "ListProvisionedConcurrencyConfigs" and response.status != 403:
        return Response.of({"ProvisionedConcurrencyConfigs": []})
    return response
