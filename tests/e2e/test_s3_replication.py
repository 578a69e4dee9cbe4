"""Where the deployed stack must leave a bucket's replication off."""

import pytest

from harness.environment import ACCOUNT
from harness.resources import Bucket
from relay.callers import CLOUDFORMATION, CONSOLE


def wipe(stack, bucket):
    """Returns what was published about it."""
    stack.wait_until_idle()  # the function takes its copy
    bucket.spoil()
    stack.wait_until_idle()
    return stack.outcomes(bucket.name)


def assert_left_off(stack, bucket):
    stack.fire_schedule("s3-replication")
    stack.wait_until_idle()
    assert bucket.replication() is None
    assert stack.writes(bucket.name) == []


def test_an_untagged_bucket_is_only_reported(stack):
    bucket = Bucket(stack, name="untagged")

    [outcome] = wipe(stack, bucket)

    assert outcome["status"] == "would-repair"
    assert "ignoreChanges" in outcome["summary"]
    assert_left_off(stack, bucket)


@pytest.mark.parametrize(
    ("who", "agent"), [("script", None), ("console", CONSOLE), ("stack", CLOUDFORMATION)]
)
def test_replication_that_neither_terraform_nor_pulumi_deleted_stays_off(stack, who, agent):
    bucket = Bucket(stack, "repair", f"stopped-by-{who}")
    stack.wait_until_idle()

    bucket.remove_replication(agent)
    stack.wait_until_idle()

    assert_left_off(stack, bucket)
    [outcome] = stack.outcomes(bucket.name)
    assert (outcome["status"], outcome["reason"]) == ("attention", "replication-removed")


def test_a_recreated_bucket_never_gets_its_predecessors_configuration(stack):
    bucket = Bucket(stack, "repair", "recreated")
    stack.wait_until_idle()

    bucket.s3.delete_bucket(Bucket=bucket.name)
    bucket.create("repair")
    wipe(stack, bucket)

    assert_left_off(stack, bucket)
    bucket.replicate()
    wipe(stack, bucket)
    assert bucket.is_sound(), "its own configuration does come back"


def test_a_configuration_whose_role_is_not_listed_is_only_reported(stack):
    bucket = Bucket(stack, "repair", "other-role")
    bucket.replicate(f"arn:aws:iam::{ACCOUNT}:role/unlisted")

    outcome = wipe(stack, bucket)[-1]

    assert "ReplicationRoles" in str(outcome)
    assert_left_off(stack, bucket)


def test_with_no_replication_roles_the_role_cannot_write_and_a_wipe_is_only_reported(stack):
    assert {"s3:PutReplicationConfiguration", "iam:PassRole"} <= granted(stack)
    stack.deploy(ReplicationRoles="")
    bucket = Bucket(stack, "repair", "no-roles")

    [outcome] = wipe(stack, bucket)

    assert "ReplicationRoles" in str(outcome)
    assert_left_off(stack, bucket)
    assert not {"s3:PutReplicationConfiguration", "iam:PassRole"} & granted(stack)
    bucket.s3.delete_bucket(Bucket=bucket.name)  # or a later test's sweep might restore it


def granted(stack):
    """The actions in the deployed function's role."""
    iam = stack.client("iam")
    function = stack.client("lambda").get_function_configuration(
        FunctionName="aftercare-s3-replication"
    )
    role = {"RoleName": function["Role"].rpartition("/")[2]}
    return {
        action
        for name in iam.list_role_policies(**role)["PolicyNames"]
        for statement in iam.get_role_policy(**role, PolicyName=name)["PolicyDocument"]["Statement"]
        for action in statement["Action"]
    }
