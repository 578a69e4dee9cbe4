"""Lambda's side of a function: the Runtime API on loopback, and the process behind it."""

import json
import queue
import subprocess
import time
import uuid
from pathlib import Path
from typing import Any

from harness.environment import binary
from relay import Json, loopback
from relay.messages import Response

PREFIX = "/2018-06-01/runtime/"


class InvocationError(Exception):
    """What `aws lambda invoke` shows as a FunctionError."""


class StartupError(Exception):
    """The function reported an init error, or exited."""


class Runtime:
    """One execution environment. It stays warm between invocations."""

    def __init__(self, arn: str, variables: dict[str, str], timeout: int, log: Path) -> None:
        self._arn, name = arn, arn.rpartition(":")[2]
        self._timeout = timeout
        self._log = log
        self._payloads: queue.Queue[tuple[str, bytes] | None] = queue.Queue()
        self._answers: queue.Queue[tuple[str, bytes]] = queue.Queue()
        program = binary(name)
        self._server = loopback.Server(self._handle)
        env = variables | {
            "AWS_LAMBDA_RUNTIME_API": self._server.address,
            "AWS_LAMBDA_FUNCTION_NAME": name,
            "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "512",
            "AWS_LAMBDA_INITIALIZATION_TYPE": "on-demand",
            "AWS_LAMBDA_LOG_GROUP_NAME": f"/aws/lambda/{name}",
            "AWS_LAMBDA_LOG_STREAM_NAME": f"[$LATEST]{uuid.uuid4().hex}",
            "AWS_SESSION_TOKEN": "dummy",
            "LAMBDA_TASK_ROOT": str(log.parent),
            "_HANDLER": "bootstrap",
            "TZ": ":UTC",
        }
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [program],
                env=env,
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def invoke(self, payload: Any) -> Json:
        request_id = str(uuid.uuid4())
        self._payloads.put((request_id, json.dumps(payload).encode()))
        path, body = self._await_answer()
        if path == f"invocation/{request_id}/response":
            return dict(json.loads(body))
        if path == f"invocation/{request_id}/error":
            error = json.loads(body)
            raise InvocationError(f"{error['errorType']}: {error['errorMessage']}")
        raise StartupError(f"{path}: {body.decode()}")

    def log(self) -> str:
        return self._log.read_text()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._payloads.put(None)
        self._server.close()

    def _await_answer(self) -> tuple[str, bytes]:
        deadline = time.monotonic() + self._timeout
        while time.monotonic() < deadline:
            status = self._process.poll()
            try:
                return self._answers.get(timeout=0.05)
            except queue.Empty:
                if status is not None:
                    raise StartupError(f"exit status {status}: {self.log()}") from None
        raise TimeoutError(f"No answer in {self._timeout} s")

    def _handle(self, method: str, target: str, _: dict[str, str], body: bytes) -> Response:
        path = target.removeprefix(PREFIX)
        if method == "POST":
            self._answers.put((path, body))
            return Response.of({"status": "OK"}, status=202)
        if path != "invocation/next" or not (invocation := self._payloads.get()):
            return Response.of({}, status=404)
        request_id, payload = invocation
        headers = {
            "content-type": "application/json",
            "lambda-runtime-aws-request-id": request_id,
            "lambda-runtime-deadline-ms": str(int((time.time() + self._timeout) * 1000)),
            "lambda-runtime-invoked-function-arn": self._arn,
        }
        return Response(200, headers, payload)
