"""Large states and plans. Resources are queues, of which a plan updates one in ten."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from servers import ACCOUNT, DOCUMENT, POLICY, REGION

Json = dict[str, Any]
ARN = f"arn:aws:iot:{REGION}:{ACCOUNT}:policy/{POLICY}"


def queue(number: int, updated: bool = False) -> Json:
    name = f"queue-{number}"
    values: Json = {
        "id": name,
        "arn": f"arn:aws:sqs:{REGION}:{ACCOUNT}:{name}",
        "policy": DOCUMENT,
        "delay_seconds": 0,
        "fifo_queue": False,
        "redrive_policy": None,
        "tags": {f"tag-{tag}": f"value {tag} of {name}" for tag in range(8)},
    }
    # Half the updates are real, and half only lay the policy out anew.
    if updated and number % 20 == 0:
        return values | {"delay_seconds": 5}
    if updated and number % 10 == 0:
        return values | {"policy": json.dumps(json.loads(DOCUMENT), indent=2)}
    return values


def urn(kind: str, name: str) -> Json:
    return {"urn": f"urn:pulumi:dev::bench::{kind}::{name}", "type": kind, "custom": True}


def terraform_state(count: int) -> Json:
    def resource(kind: str, name: str, values: Json) -> Json:
        instances = [{"schema_version": 0, "attributes": values, "sensitive_attributes": []}]
        return {"mode": "managed", "type": kind, "name": name, "instances": instances}

    values = {"id": POLICY, "name": POLICY, "arn": ARN, "default_version_id": "1"}
    policy = resource("aws_iot_policy", POLICY, values | {"policy": DOCUMENT})
    queues = [resource("aws_sqs_queue", f"q{n}", queue(n)) for n in range(count)]
    return {"version": 4, "serial": 1, "lineage": "bench", "resources": [*queues, policy]}


def pulumi_queue(number: int, updated: bool = False) -> Json:
    values = queue(number, updated)
    return urn("aws:sqs/queue:Queue", f"q{number}") | {"inputs": values, "outputs": values}


def pulumi_export(count: int) -> Json:
    outputs = {"arn": ARN, "defaultVersionId": "1", "policy": DOCUMENT}
    policy = urn("aws:iot/policy:Policy", POLICY)
    policy |= {"id": POLICY, "inputs": {"policy": DOCUMENT}, "outputs": outputs}
    resources = [*map(pulumi_queue, range(count)), policy]
    return {"version": 3, "deployment": {"manifest": {}, "resources": resources}}


def terraform_plan(count: int) -> Json:
    def change(number: int) -> Json:
        delta = {"before": queue(number), "after": queue(number, True), "after_unknown": {}}
        delta_with_action = {"actions": ["no-op" if number % 10 else "update"]} | delta
        address = {"address": f"aws_sqs_queue.q{number}", "type": "aws_sqs_queue"}
        return address | {"change": delta_with_action}

    return {"format_version": "1.2", "resource_changes": [*map(change, range(count))]}


def pulumi_preview(count: int) -> Json:
    def step(number: int) -> Json:
        old, new = pulumi_queue(number), pulumi_queue(number, True)
        differing = [name for name, value in new["inputs"].items() if old["inputs"][name] != value]
        op = "update" if differing else "same"
        return {"op": op, "urn": old["urn"], "oldState": old, "newState": new} | (
            {"diffReasons": differing} if differing else {}
        )

    steps = [*map(step, range(count))]
    updates = sum(step["op"] == "update" for step in steps)
    return {"steps": steps, "changeSummary": {"update": updates, "same": count - updates}}


def write(make: Callable[[int], Json], megabytes: int, file: Path) -> None:
    """With no layout, which is the most work for each byte."""

    def text(count: int) -> str:
        return json.dumps(make(count), separators=(",", ":"))

    file.write_text(text(megabytes * 10**9 // len(text(1000))))
