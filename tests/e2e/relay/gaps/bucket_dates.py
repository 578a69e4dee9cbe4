"""Outside us-east-1, ListBuckets dates a bucket by its last change. The emulators never do."""

from dataclasses import replace
from datetime import UTC, datetime
from xml.etree import ElementTree

from relay.messages import Request, Response, Send

TRUE_DATES = "us-east-1"
NAMESPACE = "http://s3.amazonaws.com/doc/2006-03-01/"


class BucketDates:
    def __init__(self) -> None:
        self._changed: dict[str, str] = {}

    def __call__(self, request: Request, send: Send) -> Response:
        response = send(request)
        if response.ok and request.operation.startswith(("PutBucket", "DeleteBucket")):
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
            self._changed[request.params["Bucket"]] = now
        if response.ok and request.operation == "CreateBucket":
            self._changed.pop(request.params["Bucket"], None)
        if response.ok and request.operation == "ListBuckets" and request.region != TRUE_DATES:
            return replace(response, body=self._moved(response.body))
        return response

    def _moved(self, listing: bytes) -> bytes:
        root = ElementTree.fromstring(listing)
        for bucket in root.iterfind(".//{*}Bucket"):
            for date in bucket.iterfind("{*}CreationDate"):
                date.text = self._changed.get(bucket.findtext("{*}Name", ""), date.text)
        return bytes(ElementTree.tostring(root, "utf-8", default_namespace=NAMESPACE))
