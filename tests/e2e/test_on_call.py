"""Someone on call, with only the manual's commands."""

import json
import shlex
import signal
import subprocess
import threading
import time

from harness.environment import binary
from harness.function import verdicts
from harness.resources import IotPolicy, RestApi


def cli(account, *arguments, exits=0):
    done = account.cli(*arguments)
    assert done.returncode == exits, done.stdout + done.stderr
    return done.stdout


def answer(account, *arguments, exits=0):
    return json.loads(cli(account, *arguments, "--json", exits=exits))


def release(stack, api, backend):
    time.sleep(2)  # CloudTrail's seconds must tell it from the last deployment
    api.routes["GET /orders"] = f"https://{backend}.example.com"
    api.put_body()
    stack.wait_until_idle()
    assert api.is_sound()


def test_a_bad_night(stack):
    api = RestApi(stack, "repair")
    stack.wait_until_idle()
    good = api.served_routes()
    release(stack, api, "broken")
    release(stack, api, "worse")

    cli(stack, "pause")
    history = ("history", "rest-api", api.name, "--status", "repaired")
    first, second = answer(stack, *history)["outcomes"]
    assert "shop/prod" in cli(stack, *history)
    shown = answer(stack, "show", second["id"])
    assert shown["parts"] == ["GET /orders: integration"]
    assert shown["calls"][-1]["call"] == "PutRestApi"
    assert shown["calls"][-1]["actor"].startswith("arn:")

    [undo] = [choice["command"] for choice in shown["choices"]]
    [undone] = answer(stack, *shlex.split(undo)[1:], "--yes")["outcomes"]
    assert (undone["undoes"], undone["steps"][0]["to"]) == (second["id"], first["steps"][1]["to"])
    assert undone["trigger"]["actor"].startswith("arn:")
    assert api.served_routes()["GET /orders"] == "https://broken.example.com"

    by_payload = stack.invoke("rest-api", {"action": "undo", "id": first["id"]})
    assert verdicts(by_payload) == {("repaired", "undo")}
    assert api.served_routes() == good
    versions = answer(stack, "versions", "rest-api", api.name)["versions"]
    assert [v["version"] for v in versions if v["in_force"]] == [api.first_deployment]

    cli(stack, "resume")
    time.sleep(2)
    api.gateway.create_model(restApiId=api.id, name="Order", contentType="a/b", schema="{}")
    stack.fire_schedule("rest-api")
    stack.wait_until_idle()

    assert api.served_routes() == good
    held = answer(stack, "check", "rest-api", api.name, exits=1)["outcomes"]
    assert verdicts(held) == {("attention", "rolled-back")}


def test_the_functions_own_role_can_pause_undo_a_prune_and_resume(stack):
    policy = IotPolicy(stack, name="pruned-by-mistake")
    policy.spoil()
    stack.wait_until_idle()
    [pruned] = stack.outcomes(policy.name)
    reach = {"resource": policy.name}

    stack.invoke("iot-policy", {"action": "pause"} | reach)
    stack.invoke("iot-policy", {"action": "undo", "id": pruned["id"]})
    resumed = stack.invoke("iot-policy", {"action": "resume"} | reach)

    assert verdicts(resumed) == {("healthy", "resumed")}
    assert policy.versions() == [2, 3, 4, 5, 6]


def test_pause_fails_with_no_table_and_a_stacks_pause_binds_a_local_repair(aws):
    policy = IotPolicy(aws)
    policy.spoil()
    cli(aws, "pause")
    [held] = answer(aws, "repair", "iot-policy", policy.name, "--local", "--yes", exits=1)[
        "outcomes"
    ]
    assert "paused" in held["summary"]

    aws.client("dynamodb").delete_table(TableName="aftercare")
    assert "nothing was paused" in answer(aws, "pause", exits=2)["error"]["message"]
    [paused] = answer(aws, "pause", "--local")["outcomes"]
    assert paused["next"]["command"].endswith("--local")


def test_the_prompt_says_that_the_stacks_dry_run_does_not_bind_a_person(aws):
    policy = IotPolicy(aws)
    policy.spoil()
    aws.start("iot-policy", DRY_RUN="true").sweep()

    done = aws.cli("repair", "iot-policy", policy.name, "--yes")

    assert "dry run. That does not bind you" in done.stderr
    assert policy.versions() == [2, 3, 4, 5]


def test_ctrl_c_frees_the_lease(aws):
    policy = IotPolicy(aws)
    policy.spoil()
    writing, ended = threading.Event(), threading.Event()

    def hang(request, send):
        response = send(request)
        if request.operation == "DeletePolicyVersion":
            writing.set()
            ended.wait(30)
        return response

    aws.relay.fill("iot", hang)
    repair = ("repair", "iot-policy", policy.name, "--yes", "--json")
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen([binary("aftercare"), *repair], env=aws.environment, **pipes) as running:
        assert writing.wait(30)
        running.send_signal(signal.SIGINT)
        printed, _ = running.communicate(timeout=5)
    ended.set()

    assert verdicts(json.loads(printed)["outcomes"]) == {("waiting", "interrupted")}
    again = aws.cli(*repair)
    assert "Waiting" not in again.stderr
    assert verdicts(json.loads(again.stdout)["outcomes"]) == {("repaired", "no-free-slot")}
