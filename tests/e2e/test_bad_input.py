"""A mistake gets an error that names it."""

import pytest

from harness.resources import IotPolicy, RestApi
from harness.runtime import InvocationError, StartupError
from harness.stack import KINDS


@pytest.mark.parametrize("kind", KINDS)
def test_a_misspelt_payload_is_named_and_the_function_lives_on(aws, kind):
    function = aws.start(kind)
    mistakes = [
        ({"action": "repair", "resorce": "fleet"}, "resorce"),
        ({"action": "repair", "resource": "fleet", "overide": ["lost-update"]}, "overide"),
        ({"action": "repair", "resource": "fleet", "override": ["rolled-bak"]}, "rolled-bak"),
        ({"action": "repair"}, "resource"),
        ({"action": "repiar", "resource": "fleet"}, "repiar"),
        ({"action": "sweep", "dry_run": True}, "dry_run"),
        ({"resource": "fleet"}, "action"),
    ]
    for payload, name in mistakes:
        with pytest.raises(InvocationError, match=name):
            function.invoke(payload)

    assert function.batch([{"action": "sweep"}]) == []


@pytest.mark.parametrize(
    ("kind", "setting", "value"),
    [
        ("iot-policy", "IOT_POLICY_KEEP_VERSIONS", "5"),
        ("iot-policy", "DRY_RUN", "maybe"),
        ("iot-policy", "TABLE", ""),
        ("ssm-document", "SETTLE_SECONDS", "-1"),
        ("rest-api", "REST_API_REPAIR", "shop/[prod"),
        ("s3-replication", "S3_REPLICATION_ROLES", "replication"),
    ],
)
def test_a_bad_setting_stops_start_up_and_is_named(aws, kind, setting, value):
    function = aws.start(kind, **{setting: value})

    with pytest.raises(StartupError, match=f"AFTERCARE_{setting}"):
        function.sweep()
    assert [call for call in aws.relay.calls if call.caller == function.name] == []


def test_a_missing_table_is_named_and_nothing_is_deleted(aws):
    function = aws.start("iot-policy", TABLE="no-such-table")
    IotPolicy(aws).spoil()

    with pytest.raises(InvocationError, match="no-such-table"):
        function.repair("fleet")
    assert function.writes() == []


def test_an_ambiguous_api_name_is_an_error_that_lists_the_ids(aws):
    function = aws.start("rest-api")
    twins = [RestApi(aws, "repair"), RestApi(aws, "repair")]

    with pytest.raises(InvocationError) as error:
        function.repair("shop/prod")
    assert all(api.id in str(error.value) for api in twins)
    assert function.writes() == []
