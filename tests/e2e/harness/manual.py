"""The manual's recipes, taken from the page itself, and a shell to run them in."""

import re
import shutil
import subprocess
from pathlib import Path

from harness.environment import ROOT, binary, without_aws


def recipe(heading: str) -> str:
    """The first block of code under a heading of docs/ci.md."""
    section = (ROOT / "docs/ci.md").read_text().split(f"\n## {heading}\n")[1]
    return re.split(r"^```\w*\n", section, flags=re.MULTILINE)[1]


class Job:
    """A runner's working folder. `aftercare` is on its PATH."""

    def __init__(self, folder: Path, variables: dict[str, str]) -> None:
        self.folder, self.bin = folder, folder / "bin"
        self.bin.mkdir()
        (self.bin / "aftercare").symlink_to(binary("aftercare"))
        self.variables = variables | {"PATH": f"{self.bin}:{without_aws()['PATH']}"}

    def install(self, name: str, script: str) -> None:
        (self.bin / name).write_text(f"#!{shutil.which('bash')}\n{script}\n")
        (self.bin / name).chmod(0o755)

    def run(self, script: str, **variables: str) -> subprocess.CompletedProcess[str]:
        """As a runner does, with `bash -e`. Standard error is mixed into the output."""
        return subprocess.run(
            ["bash", "-e", "-c", script],
            cwd=self.folder,
            env=self.variables | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
            check=False,
        )
