import json

import pytest
from botocore.exceptions import ClientError

from harness.function import statuses, verdicts
from harness.resources import IotPolicy


def twelve_updates(aws):
    function, policy = aws.start("iot-policy"), IotPolicy(aws)
    outcomes = []
    for _ in range(11):  # creating the policy made version 1
        policy.update()
        outcomes += function.each(aws.events("iot-policy"))
    return function, policy, outcomes


def test_updates_up_to_version_twelve_never_hit_the_limit_and_leave_the_last_four(aws):
    function, policy, _ = twelve_updates(aws)

    assert policy.versions() == [9, 10, 11, 12]
    assert policy.default() == 12
    assert function.writes() == ["DeletePolicyVersion"] * 8


def test_undo_brings_a_deleted_document_back_and_it_stays(aws):
    function, policy, outcomes = twelve_updates(aws)
    last = [outcome for outcome in outcomes if outcome["status"] == "repaired"][-1]
    assert [step["target"] for step in last["steps"]] == ["8"]

    undo = aws.cli("undo", last["id"], "--yes")

    assert undo.returncode == 0, undo.stdout + undo.stderr
    assert policy.content(13) == IotPolicy.document(8)
    assert policy.default() == 12
    function.each(aws.events("iot-policy"))
    function.sweep()
    assert 13 in policy.versions()


def test_undo_with_no_terminal_needs_yes(aws):
    function, policy = aws.start("iot-policy"), IotPolicy(aws)
    policy.spoil()
    [outcome] = function.repair("fleet")

    undo = aws.cli("undo", outcome["id"])

    assert undo.returncode == 2
    assert "--yes" in undo.stderr
    assert policy.versions() == [2, 3, 4, 5]


def test_the_default_and_a_pinned_version_are_kept(aws):
    function, policy = aws.start("iot-policy"), IotPolicy(aws)
    policy.spoil()
    policy.iot.set_default_policy_version(policyName="fleet", policyVersionId="1")
    policy.iot.tag_resource(resourceArn=policy.arn, tags=[{"Key": "aftercare:pin", "Value": "2"}])

    function.sweep()

    assert policy.versions() == [1, 2, 4, 5]
    assert policy.default() == 1


def test_nothing_is_deleted_when_the_tags_cannot_be_read(aws):
    function, policy = aws.start("iot-policy"), IotPolicy(aws)
    policy.spoil()
    aws.relay.deny(function.name, "ListTagsForResource")

    assert function.batch(aws.events("iot-policy")) == []
    assert ("failed", "permission-missing") in verdicts(function.log_lines())
    assert function.writes() == []


def test_nothing_is_deleted_when_its_copy_cannot_be_saved(aws):
    function, policy = aws.start("iot-policy"), IotPolicy(aws)
    policy.spoil()
    aws.relay.deny(function.name, "PutItem")

    assert function.batch(aws.events("iot-policy")) != []
    assert function.writes() == []


@pytest.mark.parametrize("parameters", ["shown", "null"])
def test_an_update_that_hit_the_limit_is_reported_lost_and_a_slot_is_freed(aws, parameters):
    function, policy = aws.start("iot-policy"), IotPolicy(aws)
    policy.spoil()
    with pytest.raises(ClientError, match="VersionsLimitExceededException"):
        policy.update()
    failure = aws.events("iot-policy")[-1]
    if parameters == "null":
        failure["detail"]["requestParameters"] = None

    outcomes = function.invoke(failure)

    assert ("attention", "lost-update") in verdicts(outcomes)
    assert {outcome["resource"] for outcome in outcomes} == {"fleet"}
    assert "revision-6" not in json.dumps(outcomes)
    assert policy.versions() == [2, 3, 4, 5]


def test_a_sweep_prunes_every_policy_to_the_keep_count(aws):
    function = aws.start("iot-policy", IOT_POLICY_KEEP_VERSIONS="2")
    policies = [IotPolicy(aws, name=name) for name in ("plain", "odd+=,.@-name")]
    for policy in policies:
        policy.spoil()

    assert statuses(function.sweep()) >= {"repaired"}
    assert [policy.versions() for policy in policies] == [[4, 5], [4, 5]]
