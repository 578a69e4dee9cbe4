"""The real OpenTofu and AWS provider, working in a temporary folder and calling the relay."""

import json
import os
import shutil
import subprocess
from functools import cached_property
from pathlib import Path

from harness.environment import ROOT, aws_variables
from harness.manual import Job
from relay import Json
from relay.gaps import iot_endpoint

CALLER = "pipeline"  # the one access key that ministack knows; the user agent tells us apart
CONFIGURATIONS = ROOT / "tests/e2e/tofu"
# The older providers predate AWS_ENDPOINT_URL, so each service needs its endpoint set.
SERVICES = ("apigateway", "iam", "s3", "s3control", "ssm", "sts")


class TofuError(Exception):
    """OpenTofu exited with an error. The text is what it printed."""


def _installed(package: str, program: str) -> Path:
    """Finds a program where opentofu.sh put it. Both arguments are globs."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "aftercare/conda"
    found = [path for path in cache.glob(f"{package}/**/{program}") if path.is_file()]
    if not found:
        raise FileNotFoundError(f"{package} is not in {cache}. Start the tests with tests/e2e/run.")
    return max(found, key=lambda path: path.stat().st_ctime)  # the latest install is the pinned one


def _provider_block(endpoint: str, iot: str, version: str) -> Json:
    if version.startswith("6."):
        return {"provider": {"aws": {"max_retries": 1, "s3_use_path_style": True}}}
    aws: Json = {
        "skip_metadata_api_check": True,
        "max_retries": 1,
        "endpoints": [dict.fromkeys(SERVICES, endpoint) | {"iot": iot}],
    }
    if version.startswith("3."):
        aws |= {"skip_get_ec2_platforms": True, "s3_force_path_style": True}
    else:
        aws |= {"s3_use_path_style": True}
    return {"provider": {"aws": aws}}


class Tofu:
    """A working copy of one folder of tests/e2e/tofu, or of a path.

    Variables keep their values from one command to the next, as a checked-in file's do.
    """

    def __init__(
        self,
        configuration: str | Path,
        endpoint: str,
        region: str,
        folder: Path,
        provider: str = "4.48.0",
        inside: str = "",
    ) -> None:
        self._program = _installed("opentofu-*", "tofu")
        source = CONFIGURATIONS / configuration
        self._folder = shutil.copytree(source, folder / source.name) / inside
        self._variables: Json = {}
        self.state_file = self._folder / "terraform.tfstate"
        self.plan_file = self._folder / "plan.bin"

        # With an override there is no `tofu init`, and so no registry.
        plugin = _installed(f"terraform-provider-aws-{provider}", "terraform-provider-aws_v*")
        overrides = f'"hashicorp/aws" = {json.dumps(str(plugin.parent))}'
        settings = self._folder / "cli.tfrc"
        settings.write_text(
            f"provider_installation {{\n dev_overrides {{\n  {overrides}\n }}\n}}\n"
        )
        self._env = aws_variables(endpoint, CALLER, region) | {
            "CHECKPOINT_DISABLE": "1",
            "HOME": str(self._folder),
            "HTTPS_PROXY": endpoint,  # refuses a service that SERVICES lacks
            "TF_CLI_CONFIG_FILE": str(settings),
            "TF_IN_AUTOMATION": "1",
        }
        self._iot = iot_endpoint.in_front_of(endpoint)
        block = _provider_block(endpoint, f"http://{self._iot.address}", provider)
        self._write("provider.tf.json", block)

    def close(self) -> None:
        self._iot.close()

    def validate(self) -> None:
        self._run("get")
        self._run("validate")

    def apply(self, *, refresh: bool = True, **variables: object) -> str:
        """Returns what OpenTofu printed."""
        return self._run("apply", "-auto-approve", *self._options(refresh, variables))

    def plan(self, *, refresh: bool = True, **variables: object) -> dict[str, list[str]]:
        """Saves a plan as `plan_file`. Returns the actions for each address that would change."""
        self._run("plan", f"-out={self.plan_file}", *self._options(refresh, variables))
        return {
            resource["address"]: resource["change"]["actions"]
            for resource in self.show(self.plan_file).get("resource_changes", [])
            if resource["change"]["actions"] != ["no-op"]
        }

    def job(self, **variables: object) -> Job:
        """A pipeline in this folder, in which `terraform` is OpenTofu."""
        self._options(True, variables)
        return self._job

    @cached_property
    def _job(self) -> Job:
        # Only the provider needs the proxy.
        job = Job(self._folder, {k: v for k, v in self._env.items() if k != "HTTPS_PROXY"})
        tofu = f'HTTPS_PROXY=$AWS_ENDPOINT_URL exec "{self._program}" "$@"'
        job.install("terraform", f"[[ $1 == init ]] || {tofu}")  # the override needs no init
        return job

    def show(self, file: Path | None = None) -> Json:
        """`tofu show -json` of a saved plan, or of the state."""
        return dict(json.loads(self._run("show", "-json", str(file or self.state_file))))

    def saved(self, address: str) -> Json:
        """A resource's attributes in the state file. Quicker than `show`: no provider starts."""
        resources = json.loads(self.state_file.read_text())["resources"]
        [resource] = [r for r in resources if f"{r['type']}.{r['name']}" == address]
        [instance] = resource["instances"]
        return dict(instance["attributes"])

    def _options(self, refresh: bool, variables: Json) -> list[str]:
        self._variables |= variables
        self._write("terraform.tfvars.json", self._variables)
        return ["-input=false", f"-refresh={str(refresh).lower()}"]

    def _write(self, name: str, content: Json) -> None:
        (self._folder / name).write_text(json.dumps(content, indent=2))

    def _run(self, command: str, *arguments: str) -> str:
        done = subprocess.run(
            [self._program, command, "-no-color", *arguments],
            cwd=self._folder,
            env=self._env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        if done.returncode != 0:
            raise TofuError(f"tofu {command} exited {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout
