"""The fleet flags, on an organization in which not every account is in order."""

import json
import re
import shlex

from harness.environment import ACCOUNT, REGION, SECOND_REGION
from harness.organization import ROLE, Installation, Organization
from harness.resources import Bucket, IotPolicy, SsmDocument

EVERYWHERE = ("--org", "--role", ROLE, "--regions", f"{REGION},{SECOND_REGION}")


def cli(aws, *arguments, exits):
    done = aws.cli(*arguments)
    assert done.returncode == exits, done.stdout + done.stderr
    return done.stdout


def said(aws, *arguments, exits):
    outcomes = json.loads(cli(aws, *arguments, "--json", exits=exits))["outcomes"]
    return [(o["account"], o["region"], o["reason"], o["resource"]) for o in outcomes]


def test_status_shows_every_account_also_one_that_refuses_the_role_or_has_no_stack(aws):
    organization = Organization(aws)
    shop, locked, bare = map(organization.add, ("shop", "locked", "bare"))
    organization.refusing.add(locked)
    for region in (REGION, SECOND_REGION):
        Installation(aws, ACCOUNT, region).sweep()
    east, west = Installation(aws, shop, REGION), Installation(aws, shop, SECOND_REGION)
    bucket = Bucket(east)
    east.sweep()
    bucket.spoil()
    SsmDocument(west).spoil()
    east.sweep()
    west.sweep()
    aws.relay.calls.clear()

    found = said(aws, "status", *EVERYWHERE, exits=2)

    assert found[0] == (shop, REGION, "replication-removed", "records")
    assert sorted(found[1:]) == sorted(
        [
            (shop, SECOND_REGION, "unannounced-version", "runbook"),
            (locked, "all", "unreachable", None),
            (bare, REGION, "not-installed", None),
            (bare, SECOND_REGION, "not-installed", None),
        ]
    )
    # The policies in docs/fleet.md allow these.
    assert {f"{call.service}:{call.operation}" for call in aws.relay.calls} == {
        "sts:GetCallerIdentity",
        "sts:AssumeRole",
        "organizations:ListAccounts",
        "dynamodb:GetItem",
        "dynamodb:Query",
    }
    assert said(aws, "status", *EVERYWHERE[:-1], "all", exits=2) == found

    text = cli(aws, "status", *EVERYWHERE, exits=2)
    table = [re.split(r" {2,}", line.strip()) for line in text.split("\n\n")[0].splitlines()]
    assert table == [
        ["ACCOUNT", "iot-policy", "ssm-document", "rest-api", "s3-replication"],
        [f"{bare} bare", "-", "-", "-", "-"],
        [f"no stack: {SECOND_REGION}, {REGION}"],
        [f"{locked} locked", "?", "?", "?", "?"],
        ["cannot be reached: all"],
        [f"{ACCOUNT} master", "ok", "ok", "ok", "ok"],
        [f"{shop} shop", "ok", "1 warning", "ok", "1 critical"],
    ]

    show = next(line for line in text.splitlines() if line.strip().startswith("aftercare show"))
    pasted = aws.cli(*shlex.split(show)[1:])
    assert pasted.returncode == 2
    assert shop in pasted.stderr


def test_a_fleets_pause_stops_the_functions_and_lists_where_it_did_not_take_effect(aws):
    organization = Organization(aws)
    shop, locked = map(organization.add, ("shop", "locked"))
    organization.refusing.add(locked)
    installed = Installation(aws, shop, SECOND_REGION)
    installed.sweep()
    policy = IotPolicy(installed)
    fleet = ("--accounts", f"{locked},{shop}", *EVERYWHERE[1:])
    missed = {(locked, "all", "unreachable", None), (shop, REGION, "not-installed", None)}

    paused = said(aws, "pause", "--note", "Incident 142", *fleet, exits=2)
    policy.spoil()
    installed.sweep()

    assert set(paused) == missed | {(shop, SECOND_REGION, "paused", None)}
    assert not policy.is_sound()
    assert "Incident 142" in cli(aws, "status", *fleet, exits=2)

    resumed = said(aws, "resume", *fleet, exits=2)
    installed.sweep()

    assert set(resumed) == missed | {(shop, SECOND_REGION, "resumed", None)}
    assert policy.is_sound()
    assert set(said(aws, "status", *fleet, exits=2)) == missed
