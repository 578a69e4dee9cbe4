"""`verify` and `explain` on large files, beside `jq empty`."""

import shutil
import subprocess
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import made_up
from servers import VARIABLES, Server, aws
from table import Sample, in_turn, print_table, run

ROUNDS = 5
# With the exit status that shows that the file was understood.
CASES = [
    ("verify", "Terraform state", made_up.terraform_state, 0),
    ("verify", "Pulumi export", made_up.pulumi_export, 0),
    ("explain", "Terraform plan", made_up.terraform_plan, 1),
    ("explain", "Pulumi preview", made_up.pulumi_preview, 1),
]


def measure(aftercare: Path, folder: Path) -> None:
    jq, file, rows = shutil.which("jq") or "jq", folder / "large.json", []
    with Server(aws) as account:
        variables = VARIABLES | {"AWS_ENDPOINT_URL": f"http://{account.address}"}
        for command, sort, make, expected in CASES:
            for megabytes in (10, 100):
                # A child starts with its parent's peak memory, so this process must stay small.
                with ProcessPoolExecutor(1) as elsewhere:
                    elsewhere.submit(made_up.write, make, megabytes, file).result()
                sides = [
                    partial(run, [aftercare, command, file], variables, expected),
                    partial(run, [jq, "empty", file], {}, 0),
                ]
                ours, theirs = in_turn(ROUNDS, sides)
                rows.append([f"`{command}`, {sort}, {megabytes} MB", *compared(ours, theirs)])
    version = subprocess.check_output([jq, "--version"], text=True).strip()
    print_table(["", "Time", version, "Ratio", "Peak memory", version, "Ratio"], rows)


def compared(ours: Sample, theirs: Sample) -> list[str]:
    return [
        f"{ours.seconds:.2f} s",
        f"{theirs.seconds:.2f} s",
        f"{ours.seconds / theirs.seconds:.2f}",
        f"{ours.peak_mib:.0f} MiB",
        f"{theirs.peak_mib:.0f} MiB",
        f"{ours.peak_mib / theirs.peak_mib:.2f}",
    ]
