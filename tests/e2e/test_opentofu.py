"""The real OpenTofu and AWS provider: each failure by itself, then with the stack installed."""

import json
import re

import pytest

from harness.environment import REPLICATION_ROLE
from harness.resources import TERRAFORM, IotPolicy, SsmDocument, replication_of, versioned_bucket
from harness.tofu import TofuError

ORDERS = {"/orders": "https://orders.example.com/v1"}
NEW_ROUTE = ORDERS | {"/refunds": "https://refunds.example.com"}
RETURNS = {"/returns": "https://returns.example.com"}
NEW_BACKEND = NEW_ROUTE | {"/orders": "https://orders.example.com/v2"}


def policy_in_force(account, name):
    return account.client("iot").get_policy(policyName=name)["policyDocument"]


def document_in_force(account, name):
    return account.client("ssm").get_document(Name=name)["Content"]


def update_by_script(account, name, revision):
    content = SsmDocument.document(revision)
    account.client("ssm").update_document(Name=name, Content=content, DocumentVersion="$LATEST")


def api_id(tofu):
    return tofu.saved("aws_api_gateway_rest_api.this")["id"]


def served(account, tofu):
    """The backend of each path, in the deployment that the stage points at."""
    backends = account.relay.gateway.served(api_id(tofu), "prod").backends()
    return {route.removeprefix("GET "): uri for route, uri in backends.items()}


def verdicts_on_prod(stack, tofu):
    return [(o["status"], o["reason"]) for o in stack.outcomes(f"{api_id(tofu)}/prod")]


def sweep(stack, kind):
    stack.fire_schedule(kind)
    stack.wait_until_idle()


def allowed(account, tofu):
    """The addresses in the API's live policy, and in the one that its stage serves."""
    live = account.client("apigateway").get_rest_api(restApiId=api_id(tofu))["policy"]
    deployed = account.relay.gateway.served(api_id(tofu), "prod").policy
    return tuple(re.findall(r"10\.0\.0\.\d+", str(policy)) for policy in (live, deployed))


def replicated_bucket(opentofu, account, name):
    tofu = opentofu("s3-replication", account, provider="3.74.1")
    destination = versioned_bucket(account, f"copy-of-{name}")
    tofu.apply(name=name, role=REPLICATION_ROLE, destination=destination)
    return tofu


def assert_looked_and_let_be(stack, resource, read):
    """No write would also be true of a function that never heard of the change."""
    assert any(
        call.operation == read and resource in call.request.target + call.request.body.decode()
        for call in stack.function_calls()
    )
    assert stack.writes(resource) == []
    assert [o for o in stack.outcomes() if resource in (o["resource"] or "")] == []


def assert_verify_delivers(aws, tofu, in_force, wanted):
    """The tool's word is "no changes", so only the state knows what was lost."""
    assert "No changes." in tofu.apply(refresh=False)
    state, lost_to = str(tofu.state_file), in_force()
    assert wanted not in lost_to

    found = aws.cli("verify", state)
    assert found.returncode == 1, found.stdout + found.stderr
    assert wanted in found.stdout
    assert in_force() == lost_to

    for arguments in (["--repair", "--yes"], []):
        done = aws.cli("verify", state, *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        assert wanted in in_force()


def test_without_the_stack_the_sixth_iot_version_is_lost_until_verify_delivers_it(aws, opentofu):
    tofu = opentofu("iot-policy", aws)
    tofu.apply(name="fleet", revision=1)
    for revision in range(2, 6):  # as four applies would, in less time
        aws.client("iot").create_policy_version(
            policyName="fleet", policyDocument=IotPolicy.document(revision), setAsDefault=True
        )

    with pytest.raises(TofuError, match="VersionsLimitExceededException"):
        tofu.apply(revision=6)

    assert "revision-5" in policy_in_force(aws, "fleet")
    assert_verify_delivers(aws, tofu, lambda: policy_in_force(aws, "fleet"), "revision-6")


def test_without_the_stack_an_ssm_update_after_a_scripts_is_lost_until_verify_delivers_it(
    aws, opentofu
):
    tofu = opentofu("ssm-document", aws)
    tofu.apply(name="runbook", revision=1)

    update_by_script(aws, "runbook", 2)

    assert "revision-1" in document_in_force(aws, "runbook")
    with pytest.raises(TofuError, match="InvalidDocumentVersion"):
        tofu.apply(revision=3)
    assert_verify_delivers(aws, tofu, lambda: document_in_force(aws, "runbook"), "revision-3")


def test_without_the_stack_a_body_change_with_no_triggers_never_reaches_the_stage(aws, opentofu):
    tofu = opentofu("rest-api", aws)
    tofu.apply(name="shop", routes=ORDERS)

    assert "1 changed" in tofu.apply(routes=NEW_ROUTE)

    assert served(aws, tofu) == ORDERS


def test_without_the_stack_a_new_allow_list_in_the_body_is_reverted(aws, opentofu):
    tofu = opentofu("rest-api-allow-list", aws)
    tofu.apply(name="shop", allowed="10.0.0.2/32")

    tofu.apply(allowed="10.0.0.3/32")

    assert "10.0.0.3" in tofu.saved("aws_api_gateway_rest_api.this")["body"]
    assert allowed(aws, tofu) == (["10.0.0.2"], ["10.0.0.2"])


def test_without_the_stack_a_second_apply_wipes_replication_as_explain_warns(
    aws, opentofu, tmp_path
):
    tofu = replicated_bucket(opentofu, aws, "invoices")
    assert replication_of(aws, "invoices")
    tofu.plan()
    plan = tmp_path / "plan.json"
    plan.write_text(json.dumps(tofu.show(tofu.plan_file)))
    explained = aws.cli("explain", str(plan), "--json")
    assert explained.returncode == 1, explained.stderr
    assert [change["verdict"] for change in json.loads(explained.stdout)["changes"]] == ["conflict"]

    tofu.apply()

    assert replication_of(aws, "invoices") is None
    [wipe] = [call for call in aws.relay.calls if call.operation == "DeleteBucketReplication"]
    assert wipe.request.headers["user-agent"].startswith(TERRAFORM), "what Bucket.spoil sends"


def test_ten_iot_applies_in_a_row_succeed(stack, opentofu):
    tofu = opentofu("iot-policy", stack)

    for revision in range(1, 11):
        tofu.apply(name="tofu-fleet", revision=revision)
        stack.wait_until_idle()
        assert f'revision-{revision}"' in policy_in_force(stack, "tofu-fleet")

    listed = stack.client("iot").list_policy_versions(policyName="tofu-fleet")["policyVersions"]
    assert len(listed) == 4
    assert stack.writes("tofu-fleet") == ["DeletePolicyVersion"] * 6


def test_an_ssm_update_by_script_becomes_the_default_and_opentofus_own_needs_no_write(
    stack, opentofu
):
    tofu = opentofu("ssm-document", stack)
    tofu.apply(name="tofu-runbook", revision=1)

    update_by_script(stack, "tofu-runbook", 2)
    stack.wait_until_idle()

    assert "revision-2" in document_in_force(stack, "tofu-runbook")
    assert stack.writes("tofu-runbook") == ["UpdateDocumentDefaultVersion"]

    stack.forget_calls()
    tofu.apply(revision=3)  # the apply that fails without the stack
    stack.wait_until_idle()

    assert "revision-3" in document_in_force(stack, "tofu-runbook")
    assert_looked_and_let_be(stack, "tofu-runbook", "DescribeDocument")


def test_a_body_change_with_no_triggers_reaches_the_stage_twice_running(stack, opentofu):
    tofu = opentofu("rest-api", stack)
    tofu.apply(name="tofu-shop", routes=ORDERS)
    stack.wait_until_idle()
    api = api_id(tofu)
    assert stack.writes(api) == []

    tofu.apply(routes=NEW_ROUTE)
    stack.wait_until_idle()

    assert served(stack, tofu) == NEW_ROUTE

    # No route comes or goes this time, and the apply puts the stage back on its first deployment.
    assert "2 changed" in tofu.apply(routes=NEW_BACKEND)
    stack.wait_until_idle()

    assert served(stack, tofu) == NEW_BACKEND
    assert stack.writes(api) == ["CreateDeployment", "UpdateStage"] * 2
    outcomes = stack.outcomes(f"{api}/prod")
    assert [outcome["status"] for outcome in outcomes] == ["repaired", "repaired"]
    assert "ignore_changes" in json.dumps(outcomes[-1])
    stage = stack.client("apigateway").get_stage(restApiId=api, stageName="prod")
    assert stage["variables"] == {"backend": "prod.internal"}


def test_an_apply_that_dies_half_way_is_held_with_no_write_until_one_finishes(stack, opentofu):
    tofu = opentofu("rest-api-by-resource", stack)
    tofu.apply(name="tofu-half-shop", first=ORDERS)
    stack.wait_until_idle()
    api = api_id(tofu)

    with (
        stack.relay.throttling(lambda call: call.json().get("pathPart") == "returns"),
        pytest.raises(TofuError, match="TooManyRequestsException"),
    ):
        tofu.apply(first=NEW_ROUTE, then=RETURNS)
    stack.wait_until_idle()
    sweep(stack, "rest-api")

    # The new route is whole, so AWS would have taken a deployment.
    live = stack.client("apigateway").get_resources(restApiId=api, embed=["methods"])["items"]
    [refunds] = [item for item in live if item["path"] == "/refunds"]
    assert refunds["resourceMethods"]["GET"]["methodIntegration"]["uri"] == NEW_ROUTE["/refunds"]
    assert served(stack, tofu) == ORDERS
    assert stack.writes(api) == []
    assert verdicts_on_prod(stack, tofu) == [("attention", "change-failed")]
    assert "GET /refunds" in stack.outcomes(f"{api}/prod")[0]["summary"]

    tofu.apply()
    stack.wait_until_idle()

    assert served(stack, tofu) == NEW_ROUTE | RETURNS
    assert stack.writes(api) == ["CreateDeployment", "UpdateStage"]
    closed = ("healthy", "change-failed")
    assert verdicts_on_prod(stack, tofu)[1:] == [("repaired", "stage-behind"), closed]


def test_a_rollback_outlasts_an_unrelated_apply_and_ends_with_the_fix(stack, opentofu):
    tofu = opentofu("rest-api", stack)
    tofu.apply(name="tofu-rolled-shop", routes=ORDERS)
    stack.wait_until_idle()
    api, good = api_id(tofu), tofu.saved("aws_api_gateway_deployment.this")["id"]
    broken = {"/orders": "https://orders.example.com/broken"}
    tofu.apply(routes=broken)
    stack.wait_until_idle()
    assert served(stack, tofu) == broken

    # The smoke test fails, and the same job rolls back at once, with the same credentials.
    stack.forget_calls()
    where = ["--endpoint-url", stack.endpoint, "--rest-api-id", api, "--stage-name", "prod"]
    back = ["--patch-operations", f"op=replace,path=/deploymentId,value={good}"]
    done = stack.run("aws", "apigateway", "update-stage", *where, *back)
    assert done.returncode == 0, done.stderr
    stack.wait_until_idle()
    assert verdicts_on_prod(stack, tofu) == [("attention", "rolled-back")]

    assert "1 changed" in tofu.apply(routes=broken | RETURNS)
    stack.wait_until_idle()
    sweep(stack, "rest-api")

    assert served(stack, tofu) == ORDERS
    assert stack.writes(api) == []
    assert set(verdicts_on_prod(stack, tofu)) == {("attention", "rolled-back")}
    assert "GET /orders" in stack.outcomes(f"{api}/prod")[-1]["summary"]

    fixed = {"/orders": "https://orders.example.com/fixed"} | RETURNS
    tofu.apply(routes=fixed)
    stack.wait_until_idle()

    assert served(stack, tofu) == fixed
    closed = ("healthy", "rolled-back")
    assert verdicts_on_prod(stack, tofu)[-2:] == [("repaired", "stage-behind"), closed]


def test_a_body_change_with_triggers_sees_no_write_and_leaves_the_next_plan_clean(stack, opentofu):
    tofu = opentofu("rest-api-with-triggers", stack)
    tofu.apply(name="tofu-tidy-shop", routes=ORDERS)
    stack.wait_until_idle()
    assert stack.writes(api_id(tofu)) == []

    stack.forget_calls()
    tofu.apply(routes=NEW_BACKEND)
    stack.wait_until_idle()

    assert served(stack, tofu) == NEW_BACKEND
    assert_looked_and_let_be(stack, api_id(tofu), "GetStages")
    assert tofu.plan() == {}


def test_a_new_allow_list_in_the_body_is_restored_and_served_and_the_next_plan_keeps_it(
    stack, opentofu
):
    tofu = opentofu("rest-api-allow-list", stack)
    tofu.apply(name="tofu-guarded-shop", allowed="10.0.0.2/32")
    stack.wait_until_idle()
    api = api_id(tofu)
    assert stack.writes(api) == []

    tofu.apply(allowed="10.0.0.3/32")
    stack.wait_until_idle()

    assert allowed(stack, tofu) == (["10.0.0.3"], ["10.0.0.3"])
    assert stack.writes(api) == ["UpdateRestApi", "CreateDeployment", "UpdateStage"]
    [outcome] = stack.outcomes(api)
    assert (outcome["status"], outcome["reason"]) == ("repaired", "policy-reverted")
    assert "aws_api_gateway_rest_api.this" not in tofu.plan()


def test_wiped_replication_comes_back_identical_with_the_gap_and_the_cure(stack, opentofu):
    tofu = replicated_bucket(opentofu, stack, "tofu-invoices")
    stack.wait_until_idle()
    before = replication_of(stack, "tofu-invoices")
    assert before["Rules"][0]["Filter"] == {"Prefix": "invoices/"}

    tofu.apply()
    stack.wait_until_idle()

    assert "DeleteBucketReplication" in [call.operation for call in stack.calls()]
    assert replication_of(stack, "tofu-invoices") == before
    assert stack.writes("tofu-invoices") == ["PutBucketReplication"]
    [outcome] = stack.outcomes("tofu-invoices")
    assert outcome["status"] == "repaired"
    told = f"{outcome['summary']} {outcome['next']['text']}"
    [(start, end)] = re.findall(r"gap began \D*(\S+Z) and ended \D*(\S+Z)", told)
    assert start < end
    assert "Batch Replication" in told
    assert "ignoreChanges" in told


def test_replication_wiped_in_a_second_region_is_restored_by_that_regions_stack_alone(
    stack, second_stack, opentofu
):
    tofu = replicated_bucket(opentofu, second_stack, "tofu-irish-invoices")
    second_stack.wait_until_idle()
    before = replication_of(second_stack, "tofu-irish-invoices")
    assert before

    tofu.apply()
    second_stack.wait_until_idle()
    sweep(stack, "s3-replication")

    assert replication_of(second_stack, "tofu-irish-invoices") == before
    assert stack.writes("tofu-irish-invoices") == ["PutBucketReplication"]
    [outcome] = stack.outcomes("tofu-irish-invoices")
    assert (outcome["status"], outcome["reason"]) == ("repaired", "replication-wiped")
    assert outcome["region"] == second_stack.region
