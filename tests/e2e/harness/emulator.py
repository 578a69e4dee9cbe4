"""The emulators, each a child process on a free loopback port."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from harness.environment import ACCOUNT, aws_variables, without_aws
from relay import loopback

LISTENING = re.compile(rf"Running on http://{re.escape(loopback.HOST)}:(\d+)")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "aftercare"


class Emulator:
    def __init__(self, command: list[str], env: dict[str, str], log: Path) -> None:
        self.log = log
        with log.open("wb") as output:
            # In a group of its own, so that the functions that it starts end with it.
            self._process = subprocess.Popen(
                command, env=env, stdout=output, stderr=output, process_group=0
            )
        try:
            self.port = self._wait_until_listening()
        except BaseException:
            self.close()
            raise

    def _wait_until_listening(self) -> int:
        deadline = time.monotonic() + 120
        while not (listening := LISTENING.search(self.log.read_text())):
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{type(self).__name__} did not start:\n{self.log.read_text()}")
            time.sleep(0.05)
        return int(listening[1])

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


class Moto(Emulator):
    def __init__(self, log: Path) -> None:
        command = [sys.executable, "-m", "moto.server", "-H", loopback.HOST, "-p", "0"]
        super().__init__(command, without_aws() | {"AWS_EC2_METADATA_DISABLED": "true"}, log)

    def reset(self) -> None:
        response = loopback.fetch(self.port, "POST", "/moto-api/reset", {}, b"")
        if not response.ok:
            raise RuntimeError(f"moto did not reset: {response.body!r}")


class Ministack(Emulator):
    """Enforces IAM. `root` is the account's root key, and its functions call `endpoint`."""

    def __init__(self, folder: Path, port: int, endpoint: str, root: str) -> None:
        program = CACHE / "ministack/bin/ministack"
        if not program.is_file():
            raise FileNotFoundError(f"{program} is missing. Start the tests with tests/e2e/run.")
        folder.mkdir()
        env = aws_variables(endpoint, root) | {
            "PATH": os.defpath,
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "AUTH": "true",
            "MINISTACK_ACCOUNT_ID": ACCOUNT,
            "MINISTACK_HOST": loopback.HOST,
            "GATEWAY_PORT": str(port),
            # Left alone it binds every interface, opens two more ports, and removes
            # ministack's containers from any Docker that it finds.
            "BIND_HOST": loopback.HOST,
            "IOT_MTLS_ENABLED": "0",
            "SFTP_ENABLED": "0",
            "DOCKER_HOST": f"unix://{folder}/no-docker",
        }
        super().__init__([str(program)], env, folder / "log")


def reserve_port() -> socket.socket:
    """For a server that must be told its port. No one else is given it while this is open."""
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind((loopback.HOST, 0))
    return reservation
