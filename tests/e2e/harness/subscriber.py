"""Someone who is subscribed to a topic, through a queue."""

import json
import uuid

from harness.environment import ACCOUNT
from harness.stack import Stack


class Subscriber:
    def __init__(self, stack: Stack, topic: str = "aftercare") -> None:
        self._stack, self._sqs = stack, stack.client("sqs")
        self._received: list[str] = []
        name, place = f"inbox-{uuid.uuid4().hex}", f"{stack.region}:{ACCOUNT}"
        queue_arn = f"arn:aws:sqs:{place}:{name}"
        statement = {
            "Effect": "Allow",
            "Principal": {"Service": "sns.amazonaws.com"},
            "Action": "sqs:SendMessage",
            "Resource": queue_arn,
        }
        policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        self._url = self._sqs.create_queue(QueueName=name, Attributes={"Policy": policy})[
            "QueueUrl"
        ]
        stack.client("sns").subscribe(
            TopicArn=f"arn:aws:sns:{place}:{topic}", Protocol="sqs", Endpoint=queue_arn
        )

    def messages(self, about: str) -> list[str]:
        """All so far that have this text."""
        while batch := self._sqs.receive_message(QueueUrl=self._url).get("Messages"):
            self._received.append(json.loads(batch[0]["Body"])["Message"])
            self._sqs.delete_message(QueueUrl=self._url, ReceiptHandle=batch[0]["ReceiptHandle"])
        return [message for message in self._received if about in message]

    def wait_for(self, about: str, count: int) -> list[str]:
        self._stack.wait_for(
            lambda: len(self.messages(about)) >= count, f"a message on {about}", 30
        )
        return self.messages(about)
