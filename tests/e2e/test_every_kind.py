"""The promises that hold for each function, by each way in."""

import json

import pytest

from harness.environment import ACCOUNT, REGION
from harness.function import statuses
from harness.resources import Bucket, IotPolicy, RestApi, SsmDocument
from harness.runtime import InvocationError
from relay import cloudtrail

pytestmark = pytest.mark.parametrize("make", [IotPolicy, SsmDocument, RestApi, Bucket])

OTHER_ACCOUNT = "999988887777"


def by_event(function, resource, events):
    function.each(events)


def by_batch(function, resource, events):
    assert function.batch(events) == []


def by_hand(function, resource, events):
    function.repair(resource.name)


def by_sweep(function, resource, events):
    function.sweep()


def by_hand_through_the_queue(function, resource, events):
    assert function.batch([{"action": "repair", "resource": resource.name}]) == []


EVERY_PATH = [by_event, by_batch, by_hand, by_hand_through_the_queue, by_sweep]


def spoilt(aws, make, tag="repair", **settings):
    """A function, a resource that a deployment left wrong, and all its events so far."""
    resource = make(aws, tag)
    if make is Bucket:  # only a copy taken beforehand can be restored
        assert aws.start(resource.kind).batch(aws.events(resource.kind)) == []
        assert aws.calls_outside_roles() == []
        aws.relay.calls.clear()
    resource.spoil()
    assert not resource.is_sound()
    return aws.start(resource.kind, **settings), resource, aws.events(resource.kind)


def rewritten(events, old, new):
    return json.loads(json.dumps(events).replace(old, new))


@pytest.mark.parametrize("deliver", [by_event, by_batch, by_hand])
def test_it_repairs_once_and_no_repeat_writes(aws, make, deliver):
    function, resource, events = spoilt(aws, make)

    deliver(function, resource, events)
    assert resource.is_sound()
    assert function.writes() == list(resource.repair_calls)

    # A cold start, so that only the ledger remembers. Its own calls come back as events too.
    function = aws.start(resource.kind)
    events += aws.events(resource.kind)
    for again in EVERY_PATH:
        again(function, resource, events)
        assert function.writes() == list(resource.repair_calls), again.__name__


@pytest.mark.parametrize(
    ("tag", "settings"),
    [("repair", {"DRY_RUN": "true"}), ("off", {}), ("OFF", {})],
    ids=["dry-run", "off", "OFF"],
)
def test_a_dry_run_or_off_writes_nothing_on_any_path(aws, make, tag, settings):
    function, resource, events = spoilt(aws, make, tag, **settings)

    for deliver in EVERY_PATH:
        deliver(function, resource, events)
        assert function.writes() == [], deliver.__name__

    assert not resource.is_sound()
    expected = "would-repair" if settings else "skipped"
    outcomes = function.repair(resource.name)
    assert [o["status"] for o in outcomes if o["resource"] == resource.name] == [expected]


def test_the_ignore_list_overrules_the_tag(aws, make):
    variable = make.kind.upper().replace("-", "_") + "_IGNORE"
    function, resource, events = spoilt(aws, make, **{variable: "fleet,run*,shop/*,rec*"})

    for deliver in EVERY_PATH:
        deliver(function, resource, events)
        assert function.writes() == [], deliver.__name__


@pytest.mark.parametrize(("ours", "theirs"), [(ACCOUNT, OTHER_ACCOUNT), (REGION, "eu-west-1")])
def test_an_event_from_another_account_or_region_writes_nothing(aws, make, ours, theirs):
    function, resource, events = spoilt(aws, make)
    function.warm_up()
    foreign = rewritten(events, ours, theirs)

    assert statuses(function.each(foreign)) == {"skipped"}
    assert function.batch(foreign) == []
    assert [c for c in aws.relay.calls if c.caller == function.name and c.is_write] == []

    function.batch(events)
    assert resource.is_sound(), "the same events repair when they are ours"


def test_a_manual_repair_of_another_accounts_namesake_writes_nothing(aws, make):
    if make is Bucket:
        pytest.skip("a bucket's name is global, so it has no namesake")
    function, resource, _ = spoilt(aws, make)
    arn = {
        IotPolicy: f"arn:aws:iot:{REGION}:{OTHER_ACCOUNT}:policy/fleet",
        SsmDocument: f"arn:aws:ssm:{REGION}:{OTHER_ACCOUNT}:document/runbook",
        # An API's ARN has no account.
        RestApi: "arn:aws:apigateway:eu-west-1::/restapis/"
        + resource.name.replace("/", "/stages/"),
    }[make]

    with pytest.raises(InvocationError, match=f"{OTHER_ACCOUNT}|eu-west-1"):
        function.repair(arn)
    assert function.writes() == []


def test_a_check_writes_nothing_not_even_to_the_ledger(aws, make):
    function, resource, _ = spoilt(aws, make)

    assert statuses(function.check(resource.name)) & {"would-repair", "attention"}
    assert [c for c in aws.relay.calls if c.caller == function.name and c.is_write] == []


def test_a_malformed_message_fails_alone(aws, make):
    function, resource, events = spoilt(aws, make)

    failed = function.batch(["{not json", *events, {"action": "mend"}, "[]"])

    assert failed == [0, len(events) + 1, len(events) + 2]
    assert resource.is_sound()


def test_a_call_that_is_not_watched_is_skipped(aws, make):
    function, _, events = spoilt(aws, make)
    unwatched = cloudtrail.envelope(events[-1]["detail"] | {"eventName": "ListTagsForResource"})
    # IAM has a CreatePolicyVersion too.
    namesake = cloudtrail.envelope(events[-1]["detail"] | {"eventSource": "iam.amazonaws.com"})

    for event in (unwatched, namesake):
        assert statuses(function.invoke(event)) == {"skipped"}
    assert function.writes() == []


def test_a_denied_write_is_told_once_and_the_sweep_finishes_it(aws, make):
    function, resource, events = spoilt(aws, make)
    aws.relay.deny(function.name, resource.repair_calls[-1])

    assert function.batch(events) == []
    with pytest.raises(InvocationError, match="AccessDenied"):
        function.invoke(events[-1])
    assert not resource.is_sound()
    [told] = [line for line in function.log_lines() if line.get("reason") == "permission-missing"]
    assert "AccessDenied" in told["summary"]

    aws.relay.allow(function.name, resource.repair_calls[-1])
    function.sweep()
    assert resource.is_sound()
    assert function.writes().count("CreateDeployment") <= 1


def test_a_repair_reaches_the_bus_the_log_and_the_metrics_once(aws, make):
    subscription = aws.subscribe_to_outcomes()
    function, resource, events = spoilt(aws, make, EVENT_BUS="default")

    assert function.batch(events) == []
    assert function.batch(events) == []

    published = [json.loads(body)["detail"] for body in aws.receive(subscription)]
    [outcome] = [outcome for outcome in published if outcome["status"] == "repaired"]
    assert outcome["schema"] == 1
    assert (outcome["account"], outcome["region"]) == (ACCOUNT, REGION)
    assert (outcome["kind"], outcome["resource"]) == (resource.kind, resource.name)
    assert outcome["steps"]
    assert all(step["done"] for step in outcome["steps"])
    assert outcome["trigger"]["type"] == "event"
    assert outcome["trigger"]["event_id"] in {event["detail"]["eventID"] for event in events}
    assert "revision-" not in json.dumps(published), "an outcome carries no document content"

    [line] = [line for line in function.log_lines() if outcome["id"] in json.dumps(line)]
    assert line["_aws"]["CloudWatchMetrics"][0]["Metrics"]
