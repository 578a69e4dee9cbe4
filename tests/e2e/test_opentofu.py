"""The real OpenTofu and AWS provider: each failure by itself, then with the stack installed."""

import pytest

from harness.resources import IotPolicy, SsmDocument
from harness.tofu import Tofu, TofuError

ORDERS = {"/orders": "https://orders.example.com/v1"}
NEW_ROUTE = ORDERS | {"/refunds": "https://refunds.example.com"}
NEW_BACKEND = NEW_ROUTE | {"/orders": "https://orders.example.com/v2"}


@pytest.fixture
def opentofu(tmp_path):
    started = []

    def start(configuration, account):
        started.append(Tofu(configuration, account.relay.url, tmp_path))
        return started[-1]

    yield start
    for tofu in started:
        tofu.close()


def policy_in_force(account, name):
    return account.client("iot").get_policy(policyName=name)["policyDocument"]


def document_in_force(account, name):
    return account.client("ssm").get_document(Name=name)["Content"]


def update_by_script(account, name, revision):
    content = SsmDocument.document(revision)
    account.client("ssm").update_document(Name=name, Content=content, DocumentVersion="$LATEST")


def served(account, tofu):
    """The backend of each path, in the deployment that the stage points at."""
    api = tofu.saved("aws_api_gateway_rest_api.this")["id"]
    backends = account.relay.gateway.served(api, "prod").backends()
    return {route.removeprefix("GET "): uri for route, uri in backends.items()}


def test_without_the_stack_the_sixth_iot_version_fails_and_the_state_hides_it(aws, opentofu):
    tofu = opentofu("iot-policy", aws)
    tofu.apply(name="fleet", revision=1)
    for revision in range(2, 6):  # as four applies would, in less time
        aws.client("iot").create_policy_version(
            policyName="fleet", policyDocument=IotPolicy.document(revision), setAsDefault=True
        )

    with pytest.raises(TofuError, match="VersionsLimitExceededException"):
        tofu.apply(revision=6)

    assert "No changes." in tofu.apply(refresh=False)
    [saved] = tofu.show()["values"]["root_module"]["resources"]
    assert "revision-6" in saved["values"]["policy"]
    assert "revision-5" in policy_in_force(aws, "fleet")


def test_without_the_stack_an_ssm_update_by_script_never_runs_and_breaks_the_next_apply(
    aws, opentofu
):
    tofu = opentofu("ssm-document", aws)
    tofu.apply(name="runbook", revision=1)

    update_by_script(aws, "runbook", 2)

    assert "revision-1" in document_in_force(aws, "runbook")
    with pytest.raises(TofuError, match="InvalidDocumentVersion"):
        tofu.apply(revision=3)


def test_without_the_stack_a_body_change_with_no_triggers_never_reaches_the_stage(aws, opentofu):
    tofu = opentofu("rest-api", aws)
    tofu.apply(name="shop", routes=ORDERS)

    assert "1 changed" in tofu.apply(routes=NEW_ROUTE)

    assert served(aws, tofu) == ORDERS
