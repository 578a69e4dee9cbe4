import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.function import Function, statuses, verdicts
from harness.resources import RestApi, allow_list
from relay import cloudtrail
from relay.callers import CONSOLE

ONE_REDEPLOYMENT = ["CreateDeployment", "UpdateStage"]


def let_the_clock_tell():
    """AWS's dates have whole seconds, and an event can be one late: two apart is clearly later."""
    time.sleep(2.05 - time.time() % 1)


def settings_of(stage):
    return {key: stage[key] for key in stage.keys() - {"deploymentId", "lastUpdatedDate"}}


@pytest.mark.parametrize("delivery", ["each", "batch"])
def test_ten_body_changes_make_one_deployment_for_opted_in_stages_only(aws, delivery):
    function, api = aws.start("rest-api"), RestApi(aws, "repair")
    api.add_stage("beta", "repair")
    api.add_stage("untagged", None)
    api.add_stage("frozen", "off")
    before = {name: api.stage(name) for name in ("prod", "beta", "untagged", "frozen")}
    function.batch(aws.events("rest-api"))
    let_the_clock_tell()
    for _ in range(10):
        api.spoil()

    getattr(function, delivery)(aws.events("rest-api"))

    assert function.writes() == ["CreateDeployment", "UpdateStage", "UpdateStage"]
    for name in ("prod", "beta"):
        assert api.served_routes(name) == api.routes
        assert api.stage(name)["variables"] == {"backend": f"{name}.internal"}
        assert settings_of(api.stage(name)) == settings_of(before[name])
    for name in ("untagged", "frozen"):
        assert api.stage(name) == before[name]


def test_a_new_backend_behind_the_same_routes_is_deployed(aws):
    function, api = aws.start("rest-api"), RestApi(aws, "repair")
    let_the_clock_tell()
    api.routes["GET /orders"] = "https://orders.example.com/v2"
    api.put_body()

    assert function.batch(aws.events("rest-api")) == []
    assert api.served_routes() == {"GET /orders": "https://orders.example.com/v2"}


def test_a_route_deleted_after_the_deployment_stops_being_served(aws):
    function, api = aws.start("rest-api"), RestApi(aws, "repair")
    let_the_clock_tell()
    api.spoil()
    api.gateway.create_deployment(restApiId=api.id, stageName="prod")
    items = api.gateway.get_resources(restApiId=api.id)["items"]
    [old] = [item["id"] for item in items if item["path"] == "/orders"]
    api.gateway.delete_method(restApiId=api.id, resourceId=old, httpMethod="GET")

    assert function.batch(aws.events("rest-api")) == []
    assert list(api.served_routes()) == ["GET /new1"]


@pytest.mark.parametrize("order", [1, -1], ids=["in-order", "reversed"])
def test_a_tool_that_deployed_by_itself_sees_no_write(aws, order):
    function, api = aws.start("rest-api"), RestApi(aws, "repair")
    function.batch(aws.events("rest-api"))
    api.spoil()
    deployment = api.gateway.create_deployment(restApiId=api.id)["id"]
    move = {"op": "replace", "path": "/deploymentId", "value": deployment}
    api.gateway.update_stage(restApiId=api.id, stageName="prod", patchOperations=[move])

    outcomes = function.each(aws.events("rest-api")[::order]) + function.sweep()

    assert "healthy" in statuses(outcomes) <= {"healthy", "skipped"}
    assert function.writes() == []


@pytest.mark.parametrize("seen_by", ["events", "sweep", "nothing"])
def test_an_import_that_wipes_the_policy_is_never_published(aws, seen_by):
    function, api = aws.start("rest-api"), RestApi(aws, "repair", allow_list("10.0.0.2/32"))
    creation = aws.events("rest-api")
    if seen_by == "events":
        function.batch(creation)
    elif seen_by == "sweep":
        function.sweep()
    api.policy = None
    api.spoil()
    [wipe] = aws.events("rest-api")

    hold = ("attention", "no-baseline" if seen_by == "nothing" else "policy-removed")
    assert hold in verdicts(function.invoke(wipe))
    assert function.batch([wipe]) == []
    assert hold in verdicts(function.sweep())
    assert hold in verdicts(function.repair(api.name))

    assert function.writes() == []
    assert "10.0.0.2/32" in str(api.served_policy())


def test_a_new_allow_list_in_the_body_is_published(aws):
    function, api = aws.start("rest-api"), RestApi(aws, "repair", allow_list("10.0.0.2/32"))
    function.batch(aws.events("rest-api"))
    let_the_clock_tell()
    api.policy = allow_list("10.0.0.3/32")
    api.put_body()

    assert function.batch(aws.events("rest-api")) == []
    assert "10.0.0.3/32" in str(api.served_policy())


def test_a_route_that_an_import_dropped_with_a_warning_stays_in_service(aws):
    function, api = aws.start("rest-api"), RestApi(aws, "repair")
    function.batch(aws.events("rest-api"))
    let_the_clock_tell()
    api.mistyped = {"GET /orders"}
    api.spoil()

    assert ("attention", "route-removed") in verdicts(function.each(aws.events("rest-api")))
    assert function.writes() == []


def test_a_change_made_in_the_console_is_left_for_its_maker_to_deploy(aws):
    function, api = aws.start("rest-api"), RestApi(aws, "repair")
    function.batch(aws.events("rest-api"))
    let_the_clock_tell()
    api.gateway = aws.client("apigateway", agent=CONSOLE)
    api.spoil()

    assert ("attention", "console-change") in verdicts(function.each(aws.events("rest-api")))
    assert function.writes() == []


def test_a_stage_with_a_canary_is_held(aws):
    function, api = aws.start("rest-api"), RestApi(aws)
    api.add_stage("trial", "repair", canarySettings={"percentTraffic": 0.0})
    api.spoil()

    assert ("attention", "canary") in verdicts(function.each(aws.events("rest-api")))
    assert function.writes() == []


def test_a_persons_rollback_stands(aws):
    function, api = aws.start("rest-api"), RestApi(aws, "repair")
    api.spoil()
    changes = aws.events("rest-api")
    function.batch(changes)
    assert api.is_sound()

    let_the_clock_tell()
    back = {"op": "replace", "path": "/deploymentId", "value": api.first_deployment}
    aws.client("apigateway", caller="on-call").update_stage(
        restApiId=api.id, stageName="prod", patchOperations=[back]
    )
    outcomes = function.each(aws.events("rest-api") + changes) + function.sweep()

    assert ("attention", "rolled-back") in verdicts(outcomes)
    assert api.stage()["deploymentId"] == api.first_deployment
    assert function.writes() == ONE_REDEPLOYMENT


def test_a_second_deployment_waits_in_the_queue_for_its_slot(aws):
    queue = aws.queue("aftercare-rest-api")
    function, other = (aws.start("rest-api", QUEUE_URL=queue) for _ in range(2))
    apis, batches = [], []
    for _ in range(2):
        apis.append(RestApi(aws, "repair"))
        apis[-1].spoil()
        batches.append(aws.events("rest-api"))

    # Two environments at once: in one, the paced reads of a repair outlast the slot.
    start = time.monotonic()
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(Function.batch, (function, other), batches)) == [[], []]
    assert sorted(api.is_sound() for api in apis) == [False, True]

    assert function.batch(aws.receive(queue, wait=15)) == []
    assert all(api.is_sound() for api in apis)
    assert time.monotonic() - start >= 5
    assert function.writes() == ONE_REDEPLOYMENT * 2


def test_an_http_apis_event_from_the_same_source_is_skipped(aws):
    function, api = aws.start("rest-api"), RestApi(aws, "repair")
    api.spoil()
    record = aws.events("rest-api")[-1]["detail"] | {
        "eventName": "UpdateStage",
        "requestParameters": {"apiId": api.id, "stageName": "%24default", "deploymentId": "abc123"},
        "responseElements": {"stageName": "$default", "stageVariables": "***"},
    }
    function.warm_up()

    assert statuses(function.invoke(cloudtrail.envelope(record))) == {"skipped"}
    assert [call for call in aws.relay.calls if call.caller == function.name] == []
