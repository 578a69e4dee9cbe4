"""An account that can run stacks, in any region.

ministack hosts the stacks and S3, and enforces the roles. moto hosts the other watched services.
One relay stands before both.
"""

import contextlib
import json
import shutil
from functools import cache
from pathlib import Path
from typing import Any

from harness import clients
from harness.emulator import Ministack, Moto, reserve_port
from harness.environment import ACCOUNT, REGION, binary
from relay import Call, Relay, loopback

USER = "pipeline"  # ministack's root key. It refuses keys that it does not know; moto takes any.
KINDS_ON_MOTO = {"iot": "iot-policy", "ssm": "ssm-document", "apigateway": "rest-api"}


class Cloud:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._client = cache(clients.client)
        self._first_call = 0
        # A copy, so that a build during the run changes nothing.
        self.zips = folder / "zips"
        shutil.copytree(binary("aftercare").parents[1] / "lambda", self.zips)

        with contextlib.ExitStack() as started, reserve_port() as reservation:
            port = reservation.getsockname()[1]
            moto = started.enter_context(contextlib.closing(Moto(folder / "moto.log")))
            self.relay = Relay(ACCOUNT, port, dict.fromkeys(KINDS_ON_MOTO, moto.port))
            started.callback(self.relay.close)
            self.ministack = Ministack(folder / "ministack", port, self.relay.url, USER)
            started.callback(self.ministack.close)
            self._direct = f"http://{loopback.HOST}:{port}"
            self.courier_arn, self._courier_key = self._create_courier()
            self.close = started.pop_all().close

    def client(self, service: str, region: str, agent: str | None = None) -> Any:
        """A user's, whose calls go through the relay."""
        return self._client(service, region, self.relay.url, USER, agent=agent)

    def unlogged(self, service: str, region: str) -> Any:
        """The harness's own, whose calls pass the relay by."""
        return self._client(service, region, self._direct, USER)

    def courier(self, region: str) -> Any:
        """The SQS client of the IAM user that sends in EventBridge's place."""
        return self._client("sqs", region, self._direct, *self._courier_key)

    def forget_calls(self) -> None:
        self._first_call = len(self.relay.calls)

    def calls(self) -> list[Call]:
        return self.relay.calls[self._first_call :]

    def _create_courier(self) -> tuple[str, tuple[str, str]]:
        iam, user = self.unlogged("iam", REGION), {"UserName": "courier"}
        arn = iam.create_user(**user)["User"]["Arn"]
        statement = {"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": "*"}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        iam.put_user_policy(**user, PolicyName="send", PolicyDocument=policy)
        key = iam.create_access_key(**user)["AccessKey"]
        return arn, (key["AccessKeyId"], key["SecretAccessKey"])
