"""An API that CloudFormation changes. The deployed role reads how the stack's update ended."""

import json

import pytest

from harness.function import verdicts
from harness.resources import RestApi
from relay.callers import CLOUDFORMATION

BEFORE = {"Handle": {"Type": "AWS::CloudFormation::WaitConditionHandle"}}
# It keeps the update in progress until the test says how it ends.
GATE = {"Type": "AWS::CloudFormation::WaitCondition", "CreationPolicy": {"ResourceSignal": {}}}


@pytest.mark.parametrize(
    ("signal", "end", "verdict", "writes"),
    [
        ("SUCCESS", "UPDATE_COMPLETE", ("repaired", "stage-behind"), RestApi.repair_calls),
        ("FAILURE", "UPDATE_ROLLBACK_COMPLETE", ("attention", "change-failed"), ()),
    ],
    ids=["completes", "rolls-back"],
)
def test_a_stacks_change_is_published_only_if_its_update_completes(
    stack, signal, end, verdict, writes
):
    stacks, named = stack.client("cloudformation"), {"StackName": f"shop-{signal.lower()}"}

    def reaches(status):
        stack.wait_for(
            lambda: stacks.describe_stacks(**named)["Stacks"][0]["StackStatus"] == status, status
        )

    owner = stacks.create_stack(**named, TemplateBody=json.dumps({"Resources": BEFORE}))["StackId"]
    reaches("CREATE_COMPLETE")
    api = RestApi(stack, "repair")
    api.gateway.tag_resource(
        resourceArn=f"arn:aws:apigateway:{stack.region}::/restapis/{api.id}",
        tags={"aws:cloudformation:stack-id": owner},
    )
    stack.wait_until_idle()

    stacks.update_stack(**named, TemplateBody=json.dumps({"Resources": BEFORE | {"Gate": GATE}}))
    api.gateway = stack.client("apigateway", agent=CLOUDFORMATION)
    api.spoil()
    stack.wait_for(lambda: any(c.service == "cloudformation" for c in stack.function_calls()))
    assert stack.writes(api.id) == []

    stacks.signal_resource(**named, LogicalResourceId="Gate", UniqueId="test", Status=signal)
    reaches(end)
    stack.wait_until_idle()

    assert verdicts(stack.outcomes(api.name)) == {verdict}
    assert stack.writes(api.id) == list(writes)
    assert api.is_sound() == bool(writes)
