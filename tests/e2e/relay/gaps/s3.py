"""S3 replication: moto loses a rule's filter and its delete-marker status. ministack does not."""

from dataclasses import replace

from relay.messages import Request, Response, Send


class Replication:
    def __init__(self) -> None:
        self._written: dict[str, bytes] = {}

    def __call__(self, request: Request, send: Send) -> Response:
        response = send(request)
        if response.ok and request.operation == "PutBucketReplication":
            self._written[request.params["Bucket"]] = request.body
        if response.ok and request.operation == "GetBucketReplication":
            return replace(response, body=self._written[request.params["Bucket"]])
        return response
