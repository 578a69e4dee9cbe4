"""A running function, and the ways in which work reaches it."""

import json
import uuid
from collections.abc import Sequence
from typing import Any

from harness import template
from harness.environment import ACCOUNT, REGION
from harness.runtime import Runtime
from relay import Json, Relay


class Function:
    def __init__(self, kind: str, runtime: Runtime, relay: Relay) -> None:
        self.kind = kind
        self.name = f"aftercare-{kind}"
        self.runtime = runtime
        self._relay = relay

    def invoke(self, payload: Any) -> list[Json]:
        return list(self.runtime.invoke(payload)["outcomes"])

    def check(self, resource: str) -> list[Json]:
        return self.invoke({"action": "check", "resource": resource})

    def repair(self, resource: str, *override: str) -> list[Json]:
        payload = {"action": "repair", "resource": resource}
        return self.invoke(payload | {"override": override} if override else payload)

    def sweep(self) -> list[Json]:
        return self.invoke(template.sweep_input(self.kind))

    def each(self, events: Sequence[Json]) -> list[Json]:
        """Invokes once an event, as a rule that targets the function does."""
        return [outcome for event in events for outcome in self.invoke(event)]

    def batch(self, bodies: Sequence[Json | str]) -> list[int]:
        """Invokes as the queue's mapping does. Returns the positions of the failed messages."""
        records = [self._record(b if isinstance(b, str) else json.dumps(b)) for b in bodies]
        failures = self.runtime.invoke({"Records": records})["batchItemFailures"]
        ids = [record["messageId"] for record in records]
        return sorted(ids.index(failure["itemIdentifier"]) for failure in failures)

    def warm_up(self) -> None:
        """Gets the mark that a new environment leaves in the ledger out of the log of calls."""
        assert self.batch([]) == []
        [mark] = [call for call in self._relay.calls if call.caller == self.name and call.is_write]
        assert mark.request.json()["Item"]["pk"]["S"].endswith("#functions")
        self._relay.calls.clear()

    def writes(self) -> list[str]:
        """The writes that it has tried on watched resources, in order."""
        return [
            call.operation
            for call in self._relay.calls
            if call.caller == self.name
            and call.is_write
            and call.service not in ("dynamodb", "sqs", "events")
        ]

    def log_lines(self) -> list[Json]:
        return [json.loads(line) for line in self.runtime.log().splitlines()]

    def _record(self, body: str) -> Json:
        return {
            "messageId": str(uuid.uuid4()),
            "receiptHandle": uuid.uuid4().hex,
            "body": body,
            "attributes": {"ApproximateReceiveCount": "1"},
            "messageAttributes": {},
            "eventSource": "aws:sqs",
            "eventSourceARN": f"arn:aws:sqs:{REGION}:{ACCOUNT}:{self.name}",
            "awsRegion": REGION,
        }


def verdicts(outcomes: Sequence[Json]) -> set[tuple[str, str]]:
    return {(outcome["status"], outcome["reason"]) for outcome in outcomes}


def statuses(outcomes: Sequence[Json]) -> set[str]:
    return {outcome["status"] for outcome in outcomes}
