"""One test's AWS account: empty but for the ledger's table, and reached through the relay."""

import json
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

from harness import clients, template
from harness.environment import ACCOUNT, REGION, REPLICATION_ROLE, aws_variables, binary
from harness.function import Function
from harness.runtime import Runtime
from relay import Call, Json, Relay
from relay.gaps import s3

TABLE = "aftercare"


class Account:
    region = REGION

    def __init__(self, emulator_port: int, folder: Path) -> None:
        self.relay = Relay(ACCOUNT, emulator_port)
        self.relay.fill("s3", s3.Replication())
        self.functions: list[Function] = []
        self._folder = folder
        self._client = cache(clients.client)
        self._undelivered: list[Json] = []
        self.relay.listen(lambda event: self._undelivered.append(event))
        self.client("dynamodb").create_table(TableName=TABLE, **template.table())

    def close(self) -> None:
        for function in self.functions:
            function.runtime.close()
        self.relay.close()

    def client(self, service: str, caller: str = "pipeline", agent: str | None = None) -> Any:
        return self._client(service, REGION, self.relay.url, caller, agent=agent)

    def start(
        self, kind: str, elsewhere: tuple[str, str, str] | None = None, /, **settings: str
    ) -> Function:
        """Starts a function. `DRY_RUN="true"` sets AFTERCARE_DRY_RUN.

        `elsewhere` is an account, a region, and an access key of that account.
        """
        name = f"aftercare-{kind}"
        account, region, caller = elsewhere or (ACCOUNT, REGION, name)
        usual = {"TABLE": TABLE, "SETTLE_SECONDS": "0", "S3_REPLICATION_ROLES": REPLICATION_ROLE}
        settings = usual | settings
        variables = aws_variables(self.relay.url, caller, region)
        variables |= {f"AFTERCARE_{key}": value for key, value in settings.items()}
        timeout = template.properties(kind, "Function")["Timeout"]
        log = self._folder / f"{name}-{len(self.functions)}.log"
        arn = f"arn:aws:lambda:{region}:{account}:function:{name}"
        self.functions.append(Function(kind, Runtime(arn, variables, timeout, log), self.relay))
        return self.functions[-1]

    @property
    def environment(self) -> dict[str, str]:
        """For a person's process."""
        home = {"HOME": str(self._folder), "AFTERCARE_HOME": str(self._folder / "home")}
        return aws_variables(self.relay.url, "operator") | home

    def cli(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [binary("aftercare"), *arguments],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )

    def events(self, kind: str | None = None) -> list[Json]:
        """Takes the events since the last time: those that the kind's rule matches, or all."""
        events, self._undelivered = self._undelivered, []
        return [event for event in events if kind is None or template.rule_matches(kind, event)]

    def queue(self, name: str) -> str:
        return str(self.client("sqs").create_queue(QueueName=name)["QueueUrl"])

    def receive(self, queue_url: str, wait: int = 0) -> list[str]:
        """Takes up to ten message bodies off a queue."""
        sqs = self.client("sqs")
        answer = sqs.receive_message(
            QueueUrl=queue_url, MaxNumberOfMessages=10, WaitTimeSeconds=wait
        )
        messages = answer.get("Messages", [])
        for message in messages:
            sqs.delete_message(QueueUrl=queue_url, ReceiptHandle=message["ReceiptHandle"])
        return [message["Body"] for message in messages]

    def subscribe_to_outcomes(self) -> str:
        """Does what a user would to be told of outcomes. Returns the queue that gets them."""
        queue_url = self.queue("outcomes")
        pattern = {"source": ["aftercare"], "detail-type": ["Aftercare Outcome"]}
        target = {"Id": "queue", "Arn": f"arn:aws:sqs:{REGION}:{ACCOUNT}:outcomes"}
        self.client("events").put_rule(Name="outcomes", EventPattern=json.dumps(pattern))
        self.client("events").put_targets(Rule="outcomes", Targets=[target])
        return queue_url

    def calls_outside_roles(self) -> list[Call]:
        kinds = {function.name: function.kind for function in self.functions}
        return [
            call
            for call in self.relay.calls
            if call.caller in kinds and not template.role_allows(kinds[call.caller], call)
        ]
