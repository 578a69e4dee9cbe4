"""The release zips, installed by infra/deploy and operated as a platform team would."""

import base64
import hashlib
import json
import os
import shlex
import shutil
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from botocore.exceptions import ClientError

from harness.environment import ACCOUNT, REGION, ROOT
from harness.function import verdicts
from harness.resources import Bucket, IotPolicy, RestApi, SsmDocument
from harness.stack import KINDS, SETTLE_SECONDS
from harness.subscriber import Subscriber

FUNCTIONS = [f"aftercare-{kind}" for kind in KINDS]


def cli(stack, *arguments, exits=0):
    done = stack.cli(*arguments)
    assert done.returncode == exits, done.stdout + done.stderr
    return done.stdout


def outcomes_of(stack, *arguments, exits=0):
    return json.loads(cli(stack, *arguments, "--json", exits=exits))["outcomes"]


def published(stack, resource):
    return [outcome["status"] for outcome in stack.outcomes(resource.name)]


def pruned_policy(stack, name):
    """Leaves a repair in the journal, and the only copy of version 1 in the ledger."""
    policy = IotPolicy(stack, name=name)
    policy.spoil()
    stack.wait_until_idle()
    assert policy.versions() == [2, 3, 4, 5]
    return policy


def assert_ledger_remembers(stack, policy):
    history = outcomes_of(stack, "history", "iot-policy", policy.name)
    # Only the published form has a notice.
    sent = [{k: v for k, v in o.items() if k != "notice"} for o in stack.outcomes(policy.name)]
    assert history == sent
    [repair] = history
    assert "topic/revision-1" in cli(stack, "history", "--show", repair["id"])


def assert_still_repairs(stack, policy):
    policy.update()
    stack.wait_until_idle()
    assert policy.versions() == [3, 4, 5, 6]


def configuration(stack, function):
    return stack.client("lambda").get_function_configuration(FunctionName=function)


def newer(zip_file):
    """Makes the same program into another release. Returns its hash, as Lambda gives it."""
    with zipfile.ZipFile(zip_file, "a") as archive:
        archive.writestr("RELEASE", "next")
    return base64.b64encode(hashlib.sha256(zip_file.read_bytes()).digest()).decode()


def test_a_new_stack_only_reports_and_the_command_that_it_prints_turns_repairs_on(any_stack):
    stack = any_stack
    if stack.parameters():
        stack.uninstall()
    policy = IotPolicy(stack, name="full-before-install")
    policy.spoil()

    printed = stack.deploy(SettleSeconds=SETTLE_SECONDS).stdout.splitlines()

    assert any(line.split()[:2] == ["would-repair", policy.name] for line in printed), printed
    assert stack.parameters()["DryRun"] == "true"
    faults = verdicts(outcomes_of(stack, "doctor", exits=1))
    assert {("attention", "dry-run"), ("attention", "nobody-told")} <= faults
    stack.wait_until_idle()
    assert stack.writes() == []

    [command] = [line for line in printed if line.endswith("DryRun=false")]
    done = stack.run(*shlex.split(command))

    assert done.returncode == 0, done.stdout + done.stderr
    assert policy.versions() == [2, 3, 4, 5]
    assert published(stack, policy) == ["would-repair", "repaired"]


@pytest.mark.parametrize(
    "create",
    [
        pytest.param(lambda stack: IotPolicy(stack, name="by-event"), id="iot-policy"),
        pytest.param(lambda stack: SsmDocument(stack, "repair", "by-event"), id="ssm-document"),
        pytest.param(lambda stack: RestApi(stack, "repair"), id="rest-api"),
        pytest.param(lambda stack: Bucket(stack, "repair", "by-event"), id="s3-replication"),
    ],
)
def test_a_change_is_repaired_once_by_way_of_rule_queue_and_mapping(stack, create):
    resource = create(stack)
    stack.wait_until_idle()

    resource.spoil()
    stack.wait_until_idle()

    assert resource.is_sound()
    assert stack.writes() == list(resource.repair_calls)
    [outcome] = stack.outcomes(resource.name)
    assert (outcome["status"], outcome["trigger"]["type"]) == ("repaired", "event")


def test_a_function_is_denied_what_its_role_does_not_allow(stack):
    """Points a function at a table that exists and is not its own."""
    dynamodb, functions = stack.client("dynamodb"), stack.client("lambda")
    ledger = dynamodb.describe_table(TableName="aftercare")["Table"]
    keys = {key: ledger[key] for key in ("AttributeDefinitions", "KeySchema")}
    dynamodb.create_table(TableName="not-the-ledger", BillingMode="PAY_PER_REQUEST", **keys)
    name = "aftercare-ssm-document"
    variables = configuration(stack, name)["Environment"]["Variables"]

    def use(table):
        environment = {"Variables": variables | {"AFTERCARE_TABLE": table}}
        functions.update_function_configuration(FunctionName=name, Environment=environment)
        stack.wait_for(lambda: configuration(stack, name)["LastUpdateStatus"] == "Successful")

    use("not-the-ledger")
    try:
        answer = functions.invoke(FunctionName=name, Payload='{"action": "sweep"}')
    finally:
        use("aftercare")

    assert "AccessDenied" in json.load(answer["Payload"])["errorMessage"]
    assert {call.service for call in stack.calls_outside_roles()} == {"dynamodb"}
    stack.forget_calls()  # or the fixture would fail this test for them


def test_a_queue_refuses_a_message_even_from_the_accounts_root(stack):
    for name in FUNCTIONS:
        with pytest.raises(ClientError, match="AccessDenied"):
            stack.client("sqs").send_message(QueueUrl=stack.queue_url(name), MessageBody="{}")


def test_a_manual_invoke_repairs_what_is_not_opted_in(stack):
    document = SsmDocument(stack, name="by-hand")
    document.spoil()
    stack.wait_until_idle()
    assert document.default() == 1

    outcomes = stack.invoke("ssm-document", {"action": "repair", "resource": document.name})

    assert [(o["status"], o["trigger"]["type"]) for o in outcomes] == [("repaired", "manual")]
    assert document.default() == 2
    assert published(stack, document) == ["would-repair", "repaired"]


def test_a_poison_message_is_dead_lettered_alone_and_doctor_finds_it(stack):
    sqs, trails = stack.client("sqs"), stack.client("cloudtrail")
    stack.client("s3").create_bucket(Bucket="audit")
    trails.create_trail(Name="audit", S3BucketName="audit")
    trails.start_logging(Name="audit")
    Subscriber(stack)
    cli(stack, "doctor")
    queue = stack.queue_url("aftercare-iot-policy")
    dead_letters = stack.queue_url("aftercare-iot-policy-dead-letters")
    usual = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["VisibilityTimeout"])

    sqs.set_queue_attributes(QueueUrl=queue, Attributes={"VisibilityTimeout": "2"})
    try:
        stack.enqueue(queue, "not JSON")
        pruned_policy(stack, "beside-poison")
    finally:
        sqs.set_queue_attributes(QueueUrl=queue, Attributes=usual["Attributes"])

    [fault] = [o for o in outcomes_of(stack, "doctor", exits=1) if o["status"] == "attention"]
    assert (fault["kind"], fault["reason"]) == ("iot-policy", "dead-letters")
    [dead] = sqs.receive_message(QueueUrl=dead_letters, MaxNumberOfMessages=10)["Messages"]
    assert dead["Body"] == "not JSON"
    sqs.delete_message(QueueUrl=dead_letters, ReceiptHandle=dead["ReceiptHandle"])
    cli(stack, "doctor")


def test_pause_stops_a_repair_and_after_resume_the_next_sweep_makes_it(stack):
    policy = IotPolicy(stack, name="paused")
    cli(stack, "pause", "iot-policy", policy.name)

    policy.spoil()
    stack.fire_schedule("iot-policy")
    stack.wait_until_idle()

    assert stack.writes(policy.name) == []
    assert published(stack, policy) == ["would-repair"]
    assert ("attention", "paused") in verdicts(outcomes_of(stack, "doctor", exits=1))

    cli(stack, "resume", "iot-policy", policy.name)
    stack.fire_schedule("iot-policy")
    stack.wait_until_idle()

    assert policy.versions() == [2, 3, 4, 5]
    repair = stack.outcomes(policy.name)[-1]
    assert (repair["status"], repair["trigger"]["type"]) == ("repaired", "sweep")


def test_an_upgrade_brings_new_code_and_keeps_the_parameters_and_the_ledger(stack, tmp_path):
    policy = pruned_policy(stack, "before-upgrade")
    before = stack.parameters()
    zips = shutil.copytree(stack.zips, tmp_path / "next")
    hashes = {name: newer(zips / name / "bootstrap.zip") for name in FUNCTIONS}

    stack.deploy(zips, SweepSchedule="rate(6 hours)")

    assert {name: configuration(stack, name)["CodeSha256"] for name in FUNCTIONS} == hashes
    changed = {name for name, _ in stack.parameters().items() - before.items()}
    assert changed == {"CodePrefix", "SweepSchedule"}
    assert_ledger_remembers(stack, policy)
    assert_still_repairs(stack, policy)


def test_the_cli_refuses_to_write_for_an_older_function_until_the_deploy_script_has_run(stack):
    document = SsmDocument(stack, name="under-an-old-function")
    document.spoil()
    stack.wait_until_idle()
    table = stack.client("dynamodb")
    key = {"pk": {"S": f"{ACCOUNT}#{REGION}#sweeps"}, "sk": {"S": document.kind}}
    sweep = table.get_item(TableName="aftercare", Key=key)["Item"]
    assert sweep["format"] == {"N": "2"}
    # What a function of format 1 leaves when it sweeps.
    body = json.loads(sweep["body"]["S"]) | {"started": datetime.now(UTC).isoformat()}
    old = {"format": {"N": "1"}, "body": {"S": json.dumps(body)}}
    table.put_item(TableName="aftercare", Item=sweep | old)
    repair = ("repair", document.kind, document.name, "--yes")

    refused = stack.cli(*repair)

    assert (refused.returncode, document.default()) == (2, 1)
    assert "upgrade the stack first" in refused.stderr
    faults = outcomes_of(stack, "doctor", exits=1)
    assert [o["kind"] for o in faults if o["reason"] == "function-outdated"] == [document.kind]

    stack.deploy()

    cli(stack, *repair)
    assert document.default() == 2


def test_cargo_lambda_deploy_replaces_the_code_and_keeps_the_settings(stack, tmp_path):
    name = "aftercare-iot-policy"
    policy = pruned_policy(stack, "before-new-code")
    before = configuration(stack, name)
    with zipfile.ZipFile(stack.zips / name / "bootstrap.zip") as archive:
        bootstrap = tmp_path / "bootstrap"
        bootstrap.write_bytes(archive.read("bootstrap") + b"next release")
    bootstrap.chmod(0o755)

    where = ["--region", REGION, "--endpoint-url", stack.endpoint]
    what = ["--manifest-path", ROOT / "Cargo.toml", "--binary-path", bootstrap, name]
    # It runs `cargo metadata`, and the stack's environment has a home with no Rust in it.
    homes = {"CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup"}
    rust = [f"{key}={os.environ.get(key, Path.home() / usual)}" for key, usual in homes.items()]
    done = stack.run("env", *rust, "cargo", "lambda", "deploy", *where, *what)

    assert done.returncode == 0, done.stdout + done.stderr
    after = configuration(stack, name)
    assert after["CodeSha256"] != before["CodeSha256"]
    for setting in ("Environment", "Role", "MemorySize", "Timeout", "Runtime", "Architectures"):
        assert after[setting] == before[setting]
    assert_still_repairs(stack, policy)


def test_the_ledger_outlives_the_stack_and_a_reinstall_adopts_it(stack):
    policy = pruned_policy(stack, "before-uninstall")
    stack.deploy(IotPolicyIgnore="legacy-*,edge")
    excluded = IotPolicy(stack, name="legacy-fleet")
    excluded.spoil()
    stack.wait_until_idle()

    stack.uninstall()

    assert stack.client("lambda").list_functions()["Functions"] == []
    assert_ledger_remembers(stack, policy)

    stack.deploy(DryRun="false", SettleSeconds=SETTLE_SECONDS)

    # ministack would let the stack create the table again. CloudFormation would not.
    resources = stack.client("cloudformation").list_stack_resources(StackName="aftercare")
    types = {resource["ResourceType"] for resource in resources["StackResourceSummaries"]}
    assert "AWS::DynamoDB::Table" not in types
    assert stack.parameters()["IotPolicyIgnore"] == "legacy-*,edge"
    assert excluded.versions() == [1, 2, 3, 4, 5]
    assert_ledger_remembers(stack, policy)
    assert_still_repairs(stack, policy)


def test_the_deploy_script_prints_all_of_a_long_sweep_and_warns_when_no_trail_logs(second_stack):
    """A sweep reads five policies a second, and pauses after 15 seconds."""
    stack, trails = second_stack, second_stack.client("cloudtrail")
    stack.has_trail = False
    policies = [IotPolicy(stack, name=f"many-{number:02}") for number in range(90)]
    policies[-1].spoil()

    done = stack.run(
        ROOT / "infra/deploy",
        *("--region", stack.region, "--stack-name", "aftercare-second", "--zips", stack.zips),
        "--bucket=acme-{region}-code",
        "Monitoring=lean",
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert "repaired  many-89" in done.stdout
    assert f"s3://acme-{stack.region}-code/" in done.stderr
    assert trails.describe_trails()["trailList"] == []
    assert "warning: no trail is logging" in done.stderr
    alarms = stack.client("cloudwatch").describe_alarms()["MetricAlarms"]
    assert len(alarms) == len(KINDS) + 1
    for policy in policies[:-1]:
        policy.iot.delete_policy(policyName=policy.name)
