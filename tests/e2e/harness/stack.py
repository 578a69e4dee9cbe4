"""One region of the account, in which infra/deploy installs the release zips.

The relay's events for that region go where the deployed rules send them.
"""

import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from harness import template
from harness.cloud import KINDS_ON_MOTO, USER, Cloud
from harness.environment import ACCOUNT, ROOT, aws_variables, binary, without_aws
from relay import Call, Json
from relay.gaps import lambda_
from relay.messages import Request, Response, Send

SETTLE_SECONDS = 3
KINDS = [*KINDS_ON_MOTO.values(), "s3-replication"]
OPTIONAL_KINDS = ["lambda-alias", "s3-notification"]
PLUMBING = {"dynamodb", "events", "sqs", "sts"}
BACKLOG = [f"ApproximateNumberOfMessages{state}" for state in ("", "NotVisible", "Delayed")]

T = TypeVar("T")
Finished = subprocess.CompletedProcess[str]


class Stack:
    def __init__(self, cloud: Cloud, region: str, name: str | None = None) -> None:
        """With no `name`, infra/deploy chooses it."""
        self.region, self._name = region, name or "aftercare"
        self._where = ["--region", region, *(["--stack-name", name] if name else [])]
        self.relay, self.endpoint, self.zips = cloud.relay, cloud.relay.url, cloud.zips
        self.calls, self.forget_calls = cloud.calls, cloud.forget_calls
        self._cloud, self._folder = cloud, cloud.folder
        self.has_trail = True
        self._events, self._sqs, self._cloudformation = (
            cloud.unlogged(service, region) for service in ("events", "sqs", "cloudformation")
        )
        self.relay.listen(self._deliver)
        self.relay.fill("lambda", self._before_an_invoke)

    # What a user does.

    @property
    def environment(self) -> dict[str, str]:
        """For a user's process: the PATH, dummy credentials and the relay."""
        home = {"HOME": str(self._folder), "AFTERCARE_HOME": str(self._folder / "home")}
        variables = aws_variables(self.endpoint, USER, self.region)
        return {"PATH": without_aws()["PATH"]} | home | variables

    def client(self, service: str, agent: str | None = None) -> Any:
        return self._cloud.client(service, self.region, agent)

    def run(self, *command: str | Path) -> Finished:
        return subprocess.run(
            command,
            env=self.environment,
            cwd=self._folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )

    def cli(self, *arguments: str) -> Finished:
        return self.run(binary("aftercare"), *arguments)

    def deploy(self, zips: Path | None = None, **parameters: object) -> Finished:
        """Installs or upgrades, and fails the test if the script fails."""
        pairs = [f"{name}={value}" for name, value in parameters.items()]
        script = ROOT / "infra/deploy"
        done = self.run(script, *self._where, "--zips", zips or self.zips, *pairs)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def uninstall(self) -> None:
        self.wait_until_idle()
        self.client("cloudformation").delete_stack(StackName=self._name)
        self.wait_for(lambda: not self.parameters(), "the stack's deletion")

    def invoke(self, kind: str, payload: Json) -> list[Json]:
        answer = self.client("lambda").invoke(
            FunctionName=f"aftercare-{kind}", Payload=json.dumps(payload)
        )
        body = json.load(answer["Payload"])
        assert "FunctionError" not in answer, body
        return list(body["outcomes"])

    # What a test sees. The log of calls covers every region, and starts anew with each test.

    def function_calls(self) -> list[Call]:
        """Only the functions hold temporary keys, which ministack issues for their roles."""
        return [call for call in self.calls() if call.caller.startswith("ASIA")]

    def writes(self, resource: str = "") -> list[str]:
        """The writes that the functions tried on watched resources, or on the one named."""
        return [
            call.operation
            for call in self.function_calls()
            if call.is_write
            and call.service not in PLUMBING
            and resource in call.request.target + call.request.body.decode()
        ]

    def outcomes(self, resource: str | None = None) -> list[Json]:
        """What the event bus accepted, in order."""
        published = [
            json.loads(entry["Detail"])
            for call in self.function_calls()
            if call.operation == "PutEvents" and call.response.ok
            for entry, result in zip(
                call.request.json()["Entries"], call.response.json()["Entries"], strict=True
            )
            if "ErrorCode" not in result
        ]
        return [outcome for outcome in published if resource in (None, outcome["resource"])]

    def calls_outside_roles(self) -> list[Call]:
        """Those that ministack denied, and those it never judged that the template forbids."""
        return [
            call
            for call in self.function_calls()
            if "AccessDenied" in (call.response.failure() or ("",))[0]
            or (
                call.service in KINDS_ON_MOTO
                and not template.role_allows(KINDS_ON_MOTO[call.service], call)
            )
            or (
                call.operation == lambda_.UNKNOWN and not template.role_allows("lambda-alias", call)
            )
        ]

    def parameters(self) -> dict[str, str]:
        """Empty if there is no stack."""
        return {
            parameter["ParameterKey"]: parameter["ParameterValue"]
            for stack in self._cloudformation.describe_stacks()["Stacks"]
            if stack["StackName"] == self._name and stack["StackStatus"] != "DELETE_COMPLETE"
            for parameter in stack["Parameters"]
        }

    def queue_url(self, name: str) -> str:
        return str(self._sqs.get_queue_url(QueueName=name)["QueueUrl"])

    def backlog(self, queue_url: str) -> int:
        """Counts messages that are delayed or being worked on too."""
        found = self._sqs.get_queue_attributes(QueueUrl=queue_url, AttributeNames=BACKLOG)
        return sum(int(found["Attributes"][name]) for name in BACKLOG)

    def wait_for(self, predicate: Callable[[], T], what: str = "", seconds: float = 120) -> T:
        """Returns the predicate's first true value."""
        deadline = time.monotonic() + seconds
        while not (value := predicate()):
            assert time.monotonic() < deadline, f"waited {seconds} s for {what or predicate}"
            time.sleep(0.2)
        return value

    def wait_until_idle(self) -> None:
        """Until every event so far is dealt with, settle time included.

        An event is queued before its caller has an answer, and a resume message before the
        message that caused it is deleted, so empty queues mean that nothing is to come.
        """
        work = self._work_queues()
        self.wait_for(lambda: not any(map(self.backlog, work)), "the functions' queues to empty")

    def _work_queues(self) -> list[str]:
        urls = self._sqs.list_queues(QueueNamePrefix="aftercare-").get("QueueUrls", [])
        return [url for url in urls if url.rpartition("/aftercare-")[2] in KINDS + OPTIONAL_KINDS]

    # What EventBridge does. ministack refuses to be sent an event from an `aws.*` source.

    def fire_schedule(self, kind: str) -> None:
        """Does what the sweep's rule does when its time comes."""
        self._send_to_targets(f"aftercare-{kind}-sweep", {})

    def _deliver(self, event: Json) -> None:
        if event["region"] != self.region or not self.has_trail:
            return
        for rule in self._events.list_rules()["Rules"]:
            if rule["State"] == "DISABLED" or not rule.get("EventPattern"):
                continue
            asked = {"EventPattern": rule["EventPattern"], "Event": json.dumps(event)}
            if self._events.test_event_pattern(**asked)["Result"]:
                self._send_to_targets(rule["Name"], event)

    def _send_to_targets(self, rule: str, event: Json) -> None:
        for target in self._events.list_targets_by_rule(Rule=rule)["Targets"]:
            queue_url = self.queue_url(target["Arn"].rpartition(":")[2])
            body = target.get("Input") or json.dumps(event)
            self.enqueue(queue_url, body)

    def enqueue(self, queue_url: str, body: str) -> None:
        self._admit(queue_url)
        self._cloud.courier(self.region).send_message(QueueUrl=queue_url, MessageBody=body)

    def _before_an_invoke(self, request: Request, send: Send) -> Response:
        """A function that is invoked before any event may have to queue a wait."""
        if request.region == self.region and "/invocations" in request.target:
            for queue_url in self._work_queues():
                self._admit(queue_url)
        return send(request)

    def _admit(self, queue_url: str) -> None:
        """A queue denies all but its rules and its function, so the courier is added to those."""
        found = self._sqs.get_queue_attributes(QueueUrl=queue_url, AttributeNames=["Policy"])
        if self._cloud.courier_arn in found["Attributes"]["Policy"]:
            return
        policy = json.loads(found["Attributes"]["Policy"])
        for deny in (s for s in policy["Statement"] if s["Effect"] == "Deny"):
            exempt = deny["Condition"]["ArnNotEquals"]
            # On AWS this key holds the role's ARN. ministack gives it the session's.
            role = exempt["aws:PrincipalArn"].rpartition("/")[2]
            sessions = f"arn:aws:sts::{ACCOUNT}:assumed-role/{role}/*"
            exempt["aws:PrincipalArn"] = [sessions, self._cloud.courier_arn]
            attributes = {"Policy": json.dumps(policy)}
            self._sqs.set_queue_attributes(QueueUrl=queue_url, Attributes=attributes)
