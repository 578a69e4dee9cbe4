"""An account in which infra/deploy installs the release zips.

ministack hosts the stack and S3, and enforces the roles. moto hosts the other watched services.
One relay stands before both, and its events go where the deployed rules send them.
"""

import contextlib
import json
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import boto3
from botocore.config import Config

from harness import template
from harness.emulator import Ministack, Moto, reserve_port
from harness.environment import ACCOUNT, REGION, ROOT, aws_variables, binary, without_aws
from relay import Call, Json, Relay, loopback

NAME = "aftercare"
USER = "pipeline"  # ministack's root key. It refuses keys that it does not know; moto takes any.
SETTLE_SECONDS = 3
KINDS_ON_MOTO = {"iot": "iot-policy", "ssm": "ssm-document", "apigateway": "rest-api"}
KINDS = [*KINDS_ON_MOTO.values(), "s3-replication"]
PLUMBING = {"dynamodb", "events", "sqs", "sts"}
BACKLOG = [f"ApproximateNumberOfMessages{state}" for state in ("", "NotVisible", "Delayed")]

T = TypeVar("T")
Finished = subprocess.CompletedProcess[str]


class Stack:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._session = boto3.Session(USER, "dummy", region_name=REGION)
        self._clients: dict[tuple[str, str], Any] = {}
        self._first_call = 0
        # A copy, so that a build during the run changes nothing.
        self.zips = folder / "zips"
        shutil.copytree(binary("aftercare").parents[1] / "lambda", self.zips)

        with contextlib.ExitStack() as started, reserve_port() as reservation:
            port = reservation.getsockname()[1]
            moto = started.enter_context(contextlib.closing(Moto(folder / "moto.log")))
            self.relay = Relay(ACCOUNT, port, dict.fromkeys(KINDS_ON_MOTO, moto.port))
            started.callback(self.relay.close)
            self.endpoint = self.relay.url
            self.ministack = Ministack(folder / "ministack", port, self.endpoint, USER)
            started.callback(self.ministack.close)
            # The harness's own calls pass the relay by, and so stay out of its log.
            direct = f"http://{loopback.HOST}:{port}"
            self._events, self._sqs, self._cloudformation = (
                self._client(service, direct) for service in ("events", "sqs", "cloudformation")
            )
            self._courier_arn, self._courier = self._create_courier(direct)
            self.relay.listen(self._deliver)
            self.close = started.pop_all().close

    # What a user does.

    @property
    def environment(self) -> dict[str, str]:
        """For a user's process: the PATH, dummy credentials and the relay."""
        home = {"HOME": str(self._folder), "AFTERCARE_HOME": str(self._folder / "home")}
        return {"PATH": without_aws()["PATH"]} | home | aws_variables(self.endpoint, USER)

    def client(self, service: str) -> Any:
        return self._client(service, self.endpoint)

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
        done = self.run(script, "--region", REGION, "--zips", zips or self.zips, *pairs)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def uninstall(self) -> None:
        self.wait_until_idle()
        self.client("cloudformation").delete_stack(StackName=NAME)
        self.wait_for(lambda: not self.parameters(), "the stack's deletion")

    def invoke(self, kind: str, payload: Json) -> list[Json]:
        answer = self.client("lambda").invoke(
            FunctionName=f"aftercare-{kind}", Payload=json.dumps(payload)
        )
        body = json.load(answer["Payload"])
        assert "FunctionError" not in answer, body
        return list(body["outcomes"])

    # What a test sees. The log of calls starts anew with each test.

    def forget_calls(self) -> None:
        self._first_call = len(self.relay.calls)

    def calls(self) -> list[Call]:
        return self.relay.calls[self._first_call :]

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
        """Those that ministack denied, and those to moto that the template does not allow."""
        return [
            call
            for call in self.function_calls()
            if "AccessDenied" in (call.response.failure() or ("",))[0]
            or (
                call.service in KINDS_ON_MOTO
                and not template.role_allows(KINDS_ON_MOTO[call.service], call)
            )
        ]

    def parameters(self) -> dict[str, str]:
        """Empty if there is no stack."""
        return {
            parameter["ParameterKey"]: parameter["ParameterValue"]
            for stack in self._cloudformation.describe_stacks()["Stacks"]
            if stack["StackName"] == NAME and stack["StackStatus"] != "DELETE_COMPLETE"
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
        urls = self._sqs.list_queues(QueueNamePrefix="aftercare-").get("QueueUrls", [])
        work = [url for url in urls if not url.endswith("-dead-letters")]
        self.wait_for(lambda: not any(map(self.backlog, work)), "the functions' queues to empty")

    # What EventBridge does. ministack refuses to be sent an event from an `aws.*` source.

    def fire_schedule(self, kind: str) -> None:
        """Does what the sweep's rule does when its time comes."""
        self._send_to_targets(f"aftercare-{kind}-sweep", {})

    def _deliver(self, event: Json) -> None:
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
        """A queue denies all but its rules and its function, so the courier is added to those."""
        found = self._sqs.get_queue_attributes(QueueUrl=queue_url, AttributeNames=["Policy"])
        if self._courier_arn not in found["Attributes"]["Policy"]:
            policy = json.loads(found["Attributes"]["Policy"])
            [deny] = [s for s in policy["Statement"] if s["Effect"] == "Deny"]
            exempt = deny["Condition"]["ArnNotEquals"]
            # On AWS this key holds the role's ARN. ministack gives it the session's.
            role = exempt["aws:PrincipalArn"].rpartition("/")[2]
            sessions = f"arn:aws:sts::{ACCOUNT}:assumed-role/{role}/*"
            exempt["aws:PrincipalArn"] = [sessions, self._courier_arn]
            attributes = {"Policy": json.dumps(policy)}
            self._sqs.set_queue_attributes(QueueUrl=queue_url, Attributes=attributes)
        self._courier.send_message(QueueUrl=queue_url, MessageBody=body)

    def _create_courier(self, endpoint: str) -> tuple[str, Any]:
        """The IAM user that sends in EventBridge's place: its ARN and its SQS client."""
        iam, user = self._client("iam", endpoint), {"UserName": "courier"}
        arn = iam.create_user(**user)["User"]["Arn"]
        statement = {"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": "*"}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        iam.put_user_policy(**user, PolicyName="send", PolicyDocument=policy)
        key = iam.create_access_key(**user)["AccessKey"]
        return arn, self._session.client(
            "sqs",
            endpoint_url=endpoint,
            aws_access_key_id=key["AccessKeyId"],
            aws_secret_access_key=key["SecretAccessKey"],
            config=Config(proxies={}),
        )

    def _client(self, service: str, endpoint: str) -> Any:
        if (service, endpoint) not in self._clients:
            config = Config(retries={"total_max_attempts": 1}, proxies={}, read_timeout=150)
            self._clients[service, endpoint] = self._session.client(
                service, endpoint_url=endpoint, config=config
            )
        return self._clients[service, endpoint]
