"""The manual's other recipes and the action, with stand-ins for the tools and the runners."""

import functools
import hashlib
import http.server
import io
import json
import re
import shutil
import tarfile
import threading
from pathlib import Path

import pytest
import yaml

from harness.environment import ROOT, binary
from harness.manual import Job, recipe
from harness.resources import RestApi

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
FIXTURES = ROOT / "cli/tests/fixtures/explain"
EMPTY_STATE = {"version": 4, "resources": []}
POLICY = json.dumps({"Statement": [{"Effect": "Deny"}]})
GONE = {"mode": "managed", "type": "aws_iot_policy", "name": "gone"}
STALE_STATE = {
    "version": 4,
    "resources": [GONE | {"instances": [{"attributes": {"id": "gone", "policy": POLICY}}]}],
}
# It notes that it deployed, and prints the files that the test has chosen.
TOOL = """case "$1 ${2-}" in
  "show -json" | "preview --json") cat "$PLAN"; cp "$FIXTURES/saved.json" . ;;
  "state pull" | "stack export") echo "$STATE" ;;
  apply* | up* | deploy*) touch deployed; exit "${DEPLOY_STATUS:-0}" ;;
esac"""
ENDINGS = pytest.mark.parametrize(
    ("plan", "state", "deploy_status", "deploys", "passes"),
    [
        pytest.param("real", EMPTY_STATE, "0", True, True, id="a-real-change"),
        pytest.param("conflict", EMPTY_STATE, "0", False, False, id="a-conflict"),
        pytest.param("real", STALE_STATE, "0", True, False, id="verify-fails"),
        pytest.param("real", EMPTY_STATE, "1", True, False, id="the-apply-fails"),
    ],
)
TERRAFORM_PLANS = {"real": "deliberate-removal.json", "conflict": "wipe.json"}


@pytest.fixture
def job(aws, tmp_path):
    job = Job(tmp_path, aws.environment | {"FIXTURES": str(FIXTURES)})
    for tool in ("terraform", "pulumi", "cdk"):
        job.install(tool, TOOL)
    return job


@pytest.fixture
def release(tmp_path):
    """The variables that name an archive on a web server. Its program runs the real one."""
    script = f'#!/bin/sh\nexec {binary("aftercare")} "$@"\n'.encode()
    member = tarfile.TarInfo("aftercare-0.1.0/aftercare")
    member.size, member.mode = len(script), 0o755
    with tarfile.open(tmp_path / "release.tar.gz", "w:gz") as archive:
        archive.addfile(member, io.BytesIO(script))
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield {
            "AFTERCARE_URL": f"http://127.0.0.1:{server.server_port}/release.tar.gz",
            "AFTERCARE_SHA256": hashlib.sha256(Path(archive.name).read_bytes()).hexdigest(),
        }
        server.shutdown()


def play(job, plan, state, deploy_status):
    job.variables |= {"PLAN": str(plan), "STATE": json.dumps(state), "DEPLOY_STATUS": deploy_status}


def run_action(job, inputs):
    """Returns the finished step, with its outputs and what it added to the job summary."""
    [step] = ACTION["runs"]["steps"]
    assert inputs.keys() <= ACTION["inputs"].keys()
    variables = {
        name: inputs.get(re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", value)[1], "")
        for name, value in step["env"].items()
    }
    files = {name: job.folder / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    for name, file in files.items():
        file.write_text("")
        variables[name] = str(file)
    done = job.run(
        step["run"], GITHUB_ACTION_PATH=str(ROOT), RUNNER_TEMP=str(job.folder), **variables
    )
    done.outputs = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().split())
    done.summary = files["GITHUB_STEP_SUMMARY"].read_text()
    return done


def commands(done):
    """The lines that a runner would obey."""
    obeyed = re.sub(r"::stop-commands::(\w+)\n.*?\n?::\1::\n", "", done.stdout, flags=re.DOTALL)
    return obeyed.splitlines()


@ENDINGS
def test_the_pulumi_recipe(job, plan, state, deploy_status, deploys, passes):
    def step(op):
        urn = f"urn:pulumi:dev::shop::aws:s3/bucketPolicy:BucketPolicy::{op}"
        return {"op": op, "urn": urn, "newState": {"inputs": {"bucket": "logs"}}}

    steps = [step("create"), *([step("same")] if plan == "conflict" else [])]
    (job.folder / "plan").write_text(json.dumps({"steps": steps, "changeSummary": {"create": 1}}))
    play(job, "plan", state, deploy_status)

    done = job.run(recipe("Pulumi"))

    assert ((job.folder / "deployed").exists(), done.returncode) == (deploys, int(not passes))


@ENDINGS
def test_the_gitlab_job_with_the_terraform_recipe(
    job, release, plan, state, deploy_status, deploys, passes
):
    play(job, FIXTURES / TERRAFORM_PLANS[plan], state, deploy_status)
    (job.bin / "aftercare").unlink()
    (job.folder / "deploy.sh").write_text(recipe("Terraform and OpenTofu"))

    done = job.run("\n".join(yaml.safe_load(recipe("GitLab"))["deploy"]["script"]), **release)

    assert ((job.folder / "deployed").exists(), done.returncode) == (deploys, int(not passes))


@ENDINGS
def test_the_github_workflow(job, release, plan, state, deploy_status, deploys, passes):
    play(job, FIXTURES / TERRAFORM_PLANS[plan], state, deploy_status)
    workflow = re.sub(
        r"\$\{\{ vars\.(\w+) }}", lambda it: release.get(it[1], ""), recipe("GitHub Actions")
    )
    ran, has_failed = [], False

    for step in yaml.safe_load(workflow)["jobs"]["deploy"]["steps"]:
        if has_failed and not ("if" in step and "apply" in ran):
            continue
        if "run" in step:
            has_failed |= job.run(step["run"]).returncode != 0
        elif step["uses"].startswith("OWNER/aftercare"):
            has_failed |= run_action(job, step["with"]).returncode != 0
        ran.append(step.get("id") or step.get("with", {}).get("command"))

    assert ((job.folder / "deployed").exists(), "verify" in ran) == (deploys, deploys)
    assert has_failed != passes


def test_the_workflow_and_the_action_pass_actionlint(job):
    (job.folder / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", job.folder)
    workflows = job.folder / ".github/workflows"
    workflows.mkdir(parents=True)
    workflow = recipe("GitHub Actions").replace("OWNER/aftercare@COMMIT", "./")

    for text, status in ((workflow, 0), (workflow.replace("wait:", "weight:"), 1)):
        (workflows / "deploy.yml").write_text(text)
        done = job.run("actionlint")
        assert done.returncode == status, done.stdout


def test_the_cdk_recipe_fails_only_if_the_stage_stays_behind(aws, job):
    api = RestApi(aws)
    job.install("sleep", "")
    script = recipe("CDK and SAM")
    assert job.run(script).returncode == 0

    api.spoil()
    stale = job.run(script.replace("seq 12", "seq 1"))

    assert (stale.returncode, "routes-differ" in stale.stdout) == (1, True), stale.stdout


def test_the_action_reports_a_conflict_and_no_name_becomes_a_command(job):
    plan = json.loads((FIXTURES / "wipe.json").read_text())
    for change in plan["resource_changes"]:
        change["address"] += '["100%\n::add-mask::x"]'
    name = "-$(touch hacked) plan.json"
    (job.folder / name).write_text(json.dumps(plan))

    done = run_action(job, {"command": "explain", "file": name, "binary": "aftercare"})

    assert (done.returncode, done.outputs["status"]) == (1, "1")
    [annotation] = commands(done)
    assert annotation.startswith("::error title=Aftercare replication-wipe::aws_s3_bucket.src")
    assert "100%25%0A::add-mask" in annotation
    assert done.summary == Path(done.outputs["markdown"]).read_text()
    assert "**conflict** (replication-wipe)" in done.summary
    assert json.loads(Path(done.outputs["json"]).read_text())["changes"]
    assert not (job.folder / "hacked").exists()


@pytest.mark.parametrize(
    ("inputs", "saying"),
    [
        ({"archive": "release.tar.gz", "sha256": "0" * 64}, "does not have that sum"),
        ({"archive": "release.tar.gz"}, "needs its sum"),
        ({}, "Set either archive"),
        ({"binary": "aftercare", "command": "repair"}, "explain or verify"),
        ({"binary": "aftercare", "file": "missing.json"}, "cannot be opened"),
    ],
)
def test_the_action_names_what_is_wrong_with_its_inputs(job, release, inputs, saying):
    done = run_action(job, {"command": "explain", "file": str(FIXTURES / "wipe.json")} | inputs)

    assert (done.returncode, done.outputs["status"]) == (2, "2")
    [annotation] = commands(done)
    assert annotation.startswith("::error")
    assert saying in annotation
