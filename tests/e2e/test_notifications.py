"""What reaches a subscriber of the topic, by way of the deployed rules."""

import json
import re
import shlex

import pytest
import yaml

from harness.environment import ACCOUNT, REGION, ROOT
from harness.resources import Bucket, SsmDocument
from harness.stack import SETTLE_SECONDS
from harness.subscriber import Subscriber


def wiped_bucket(stack, name):
    bucket = Bucket(stack, name=name)
    stack.wait_until_idle()
    bucket.spoil()
    stack.wait_until_idle()
    return bucket


@pytest.fixture
def default_install(any_stack):
    if any_stack.parameters():
        any_stack.uninstall()
    any_stack.deploy(SettleSeconds=SETTLE_SECONDS)
    return any_stack


def test_on_a_default_install_an_untagged_buckets_wipe_is_critical_and_then_closed(default_install):
    stack = default_install
    assert (stack.parameters()["DryRun"], stack.parameters()["NotifyOn"]) == ("true", "warning")
    person = Subscriber(stack)

    bucket = wiped_bucket(stack, "nobody-tagged-me")

    [opened] = person.wait_for(bucket.name, 1)
    assert "Aftercare critical: s3-replication nobody-tagged-me" in opened
    assert re.search(r"Since 20\S+ The last call was by arn:aws:sts:", opened)
    assert f"in account {ACCOUNT}, {REGION}" in opened
    shown = stack.cli(*shlex.split(re.search(r'Run: aftercare ([^"]+)', opened)[1]))
    assert (shown.returncode, stack.writes()) == (0, [])
    assert "DeleteBucketReplication" in shown.stdout

    bucket.replicate()
    stack.wait_until_idle()

    _, closed = person.wait_for(f"{bucket.name} (replication-wiped)", 2)
    assert "Aftercare closed: s3-replication nobody-tagged-me" in closed


def test_a_repair_and_its_undo_send_nothing(stack):
    person = Subscriber(stack)
    document = SsmDocument(stack, "repair", "undone-quietly")
    document.spoil()
    stack.wait_until_idle()
    [repair] = stack.outcomes(document.name)

    assert stack.cli("undo", repair["id"], "--yes").returncode == 0
    stack.fire_schedule(document.kind)
    stack.wait_until_idle()

    published = [outcome["reason"] for outcome in stack.outcomes(document.name)]
    assert published == ["default-behind", "undo", "rolled-back"]
    # A later message arrives, so the way is open.
    person.wait_for(wiped_bucket(stack, "after-the-undo").name, 1)
    assert person.messages(document.name) == []


def test_a_hub_gets_the_stacks_findings_and_sends_them_in_the_chat_format(stack):
    cloudformation = stack.client("cloudformation")
    parameters = {"OrganizationId": "o-a1b2c3d4e5", "NotificationFormat": "chat"}
    template = yaml.safe_load((ROOT / "infra/hub.yaml").read_text())
    del template["Resources"]["BusPolicy"]  # ministack lacks the type, and one account needs none
    cloudformation.create_stack(
        StackName="hub",
        TemplateBody=json.dumps(template),
        Parameters=[{"ParameterKey": k, "ParameterValue": v} for k, v in parameters.items()],
    )
    [hub] = stack.wait_for(
        lambda: [
            found
            for found in cloudformation.describe_stacks(StackName="hub")["Stacks"]
            if found["StackStatus"] != "CREATE_IN_PROGRESS"
        ]
    )
    outputs = {output["OutputKey"]: output["OutputValue"] for output in hub["Outputs"]}
    stack.deploy(HubBusArn=outputs["BusArn"])
    team = Subscriber(stack, "aftercare-hub")

    wiped_bucket(stack, "seen-from-the-hub")

    [message] = map(json.loads, team.wait_for("seen-from-the-hub", 1))
    assert (message["version"], message["source"]) == ("1.0", "custom")
    assert message["content"]["title"].startswith("Aftercare critical: s3-replication")
    assert "aftercare show" in message["content"]["nextSteps"][0]
