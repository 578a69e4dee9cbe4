"""`status` across an organization, beside `status` in one region, when every call is slow."""

import json
import subprocess
import sys
import time
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

from servers import VARIABLES, Answer, Server, aws
from table import in_turn, print_table, run

ROUNDS, LATENCY, FINDINGS = 9, 0.05, 5
PAGE = 20  # the most that ListAccounts gives
ACCOUNTS = [f"{number:012}" for number in range(1, 101)]
REGIONS = ["us-east-1", "eu-west-1", "ap-southeast-2"]
KINDS = ["iot-policy", "ssm-document", "rest-api", "s3-replication"]
NOW = datetime.now(UTC).isoformat()


def items(partition: str) -> dict[str, Any]:
    """A ledger in which every kind has swept, and some findings are open."""
    account, region, name = partition.split("#", 2)
    if name == "sweeps":
        settings = {"repair": "", "ignore": "", "keep_versions": 4}
        sweep = {"settings": settings, "dry_run": False, "has_listed": True}
        return dict.fromkeys(KINDS, sweep | {"started": NOW, "finished": NOW})
    outcome = {"schema": 1, "time": NOW, "account": account, "region": region, "steps": []}
    outcome |= {"kind": "ssm-document", "status": "would-repair", "reason": "default-behind"}
    outcome |= {"summary": "The update to version 2 left version 1 as the default."}
    outcome |= {"trigger": {"type": "sweep"}}
    ids = [f"{number:019x}" for number in range(FINDINGS if name == "open" else 0)]
    return {id: {"outcome": outcome | {"id": id, "resource": f"runbook-{id}"}} for id in ids}


def assumed(role: str) -> str:
    keys = "<AccessKeyId>a</AccessKeyId><SecretAccessKey>b</SecretAccessKey>"
    keys += f"<SessionToken>c</SessionToken><Expiration>{NOW[:19]}Z</Expiration>"
    user = f"<AssumedRoleId>d</AssumedRoleId><Arn>{role}</Arn>"
    result = f"<Credentials>{keys}</Credentials><AssumedRoleUser>{user}</AssumedRoleUser>"
    return f"<AssumeRoleResponse><AssumeRoleResult>{result}</AssumeRoleResult></AssumeRoleResponse>"


def slow_aws(path: str, body: bytes) -> Answer:
    time.sleep(LATENCY)
    if b"Action=AssumeRole" in body:
        return 200, {}, assumed(parse_qs(body.decode())["RoleArn"][0])
    if b"Action=" in body or b'"Key"' in body:
        return aws(path, body)
    asked = json.loads(body)
    if "TableName" in asked:
        key = asked["ExpressionAttributeValues"][":pk"]
        found = [
            {"pk": key, "sk": {"S": sk}, "format": {"N": "2"}, "body": {"S": json.dumps(item)}}
            for sk, item in items(key["S"]).items()
        ]
        return 200, {}, json.dumps({"Items": found})
    end = int(asked.get("NextToken", 0)) + PAGE
    page = [{"Id": id, "Name": id, "State": "ACTIVE"} for id in ACCOUNTS[end - PAGE : end]]
    more = {"NextToken": str(end)} if end < len(ACCOUNTS) else {}
    return 200, {}, json.dumps({"Accounts": page} | more)


def measure(aftercare: Path) -> None:
    one: list[str | Path] = [aftercare, "status"]
    many = [*one, "--org", "--role", "aftercare-read", "--regions", ",".join(REGIONS)]
    places = len(ACCOUNTS) * len(REGIONS)
    with Server(slow_aws) as server:
        variables = VARIABLES | {"AWS_ENDPOINT_URL": f"http://{server.address}"}
        printed = subprocess.run(many, env=variables, capture_output=True, text=True, check=False)
        if f"{places * FINDINGS} open findings" not in printed.stdout.replace(",", ""):
            sys.exit(f"error: status missed findings: {printed.stdout[-500:]}{printed.stderr}")
        samples = in_turn(ROUNDS, [partial(run, side, variables, 1) for side in (one, many)])
    rows = [
        [
            str(n),
            f"{s.seconds:.2f} s",
            f"{s.seconds / samples[0].seconds:.1f}",
            f"{s.peak_mib:.0f} MiB",
        ]
        for n, s in zip((1, places), samples, strict=True)
    ]
    print_table(["Account-regions", "Time", "Ratio", "Peak memory"], rows)
