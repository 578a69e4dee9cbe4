"""A stack that an earlier release installed, upgraded to this one."""

import json
import os
from pathlib import Path

import pytest

from harness.environment import SECOND_REGION
from harness.resources import IotPolicy, SsmDocument
from harness.stack import SETTLE_SECONDS, Stack

OLD_RELEASE = os.environ.get("AFTERCARE_OLD_RELEASE")
STATEFUL = {"AWS::DynamoDB::Table", "AWS::SQS::Queue", "AWS::SNS::Topic"}


def stateful_resources(stack):
    listed = stack.client("cloudformation").list_stack_resources(StackName="aftercare-old")
    return {
        resource["LogicalResourceId"]: resource["PhysicalResourceId"]
        for resource in listed["StackResourceSummaries"]
        if resource["ResourceType"] in STATEFUL
    }


def stdout(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(not OLD_RELEASE, reason="AFTERCARE_OLD_RELEASE names no release")
def test_an_upgrade_keeps_the_history_the_copies_and_the_pause(cloud, shared_account):
    old, stack = Path(str(OLD_RELEASE)), Stack(cloud, SECOND_REGION, "aftercare-old")
    where = ["--region", SECOND_REGION, "--stack-name", "aftercare-old"]
    # Another test's stack leaves its table behind, in a format that the old release refuses.
    dynamodb = stack.client("dynamodb")
    for table in dynamodb.list_tables()["TableNames"]:
        dynamodb.delete_table(TableName=table)
    stdout(stack.run(old / "deploy", *where, "DryRun=false", f"SettleSeconds={SETTLE_SECONDS}"))
    policy = IotPolicy(stack, name="from-the-old-release")
    policy.spoil()
    stack.wait_until_idle()
    stdout(stack.run(old / "aftercare", "pause", "ssm-document"))
    document = SsmDocument(stack, "repair", name="paused-by-the-old-release")
    document.spoil()
    stack.wait_until_idle()
    history = json.loads(stdout(stack.run(old / "aftercare", "history", "--json")))["outcomes"]
    resources = stateful_resources(stack)

    stack.deploy()
    stack.wait_until_idle()

    assert stateful_resources(stack) == resources
    now = {o["id"]: o for o in json.loads(stdout(stack.cli("history", "--json")))["outcomes"]}
    for outcome in history:
        for field in ("time", "resource", "status", "reason", "summary"):
            assert now[outcome["id"]][field] == outcome[field]
    [pruning] = [outcome["id"] for outcome in history if outcome["status"] == "repaired"]
    assert "topic/revision-1" in stdout(stack.cli("history", "--show", pruning))
    assert document.default() == 1
    [finding] = [outcome["id"] for outcome in history if outcome["resource"] == document.name]
    assert finding in [
        o["id"] for o in json.loads(stack.cli("status", "--json").stdout)["outcomes"]
    ]
    assert len(stack.outcomes(document.name)) == 1

    stdout(stack.cli("resume", "ssm-document"))
    stack.fire_schedule("ssm-document")
    stack.wait_until_idle()
    assert document.default() == 2
    stdout(stack.cli("undo", pruning, "--yes"))
    assert "topic/revision-1" in policy.content(6)
    stack.uninstall()
