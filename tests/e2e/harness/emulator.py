"""moto, as a child process on a free loopback port."""

import re
import subprocess
import sys
import time
from pathlib import Path

from harness.environment import without_aws
from relay import loopback

LISTENING = re.compile(rf"Running on http://{re.escape(loopback.HOST)}:(\d+)")


class Moto:
    def __init__(self, log: Path) -> None:
        command = [sys.executable, "-m", "moto.server", "-H", loopback.HOST, "-p", "0"]
        env = without_aws() | {"AWS_EC2_METADATA_DISABLED": "true"}
        with log.open("wb") as output:
            self._process = subprocess.Popen(command, env=env, stdout=output, stderr=output)
        deadline = time.monotonic() + 120
        while not (listening := LISTENING.search(log.read_text())):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.close()
                raise RuntimeError(f"moto did not start:\n{log.read_text()}")
            time.sleep(0.05)
        self.port = int(listening[1])

    def reset(self) -> None:
        response = loopback.fetch(self.port, "POST", "/moto-api/reset", {}, b"")
        if not response.ok:
            raise RuntimeError(f"moto did not reset: {response.body!r}")

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
