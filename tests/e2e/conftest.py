import contextlib
import os

import pytest

from harness.account import Account
from harness.cloud import Cloud
from harness.emulator import Moto
from harness.environment import REGION, REPLICATION_ROLE, SECOND_REGION, without_aws
from harness.stack import SETTLE_SECONDS, Stack
from harness.tofu import Tofu

REPAIRS_ON = {
    "DryRun": "false",
    "SettleSeconds": str(SETTLE_SECONDS),
    "ReplicationRoles": REPLICATION_ROLE,
}


@pytest.fixture(scope="session", autouse=True)
def _no_real_account():
    """boto3 in this process must not see the developer's own profile either."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - without_aws().keys():
            patch.delenv(name)
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    with contextlib.closing(Moto(tmp_path_factory.mktemp("moto") / "moto.log")) as emulator:
        yield emulator


@pytest.fixture
def aws(moto, tmp_path):
    """An empty account, in which a test starts functions by hand."""
    moto.reset()
    account = Account(moto.port, tmp_path)
    yield account
    account.close()
    assert account.calls_outside_roles() == [], "infra/template.yaml does not allow these calls"


@pytest.fixture(scope="session")
def cloud(tmp_path_factory):
    with contextlib.closing(Cloud(tmp_path_factory.mktemp("stack"))) as started:
        yield started


@pytest.fixture(scope="session")
def shared_account(cloud):
    return Stack(cloud, REGION)


@pytest.fixture
def any_stack(shared_account):
    """The shared account as the last test left it, with or without a stack."""
    shared_account.forget_calls()
    yield shared_account
    shared_account.wait_until_idle()
    assert shared_account.calls_outside_roles() == [], "the roles do not allow these calls"


@pytest.fixture
def stack(any_stack):
    """The deployed stack, with repairs on. Tests share it, so each names its own resources."""
    if not REPAIRS_ON.items() <= any_stack.parameters().items():
        any_stack.deploy(**REPAIRS_ON)
        any_stack.wait_until_idle()
        assert any_stack.calls_outside_roles() == [], "the roles do not allow these calls"
        any_stack.forget_calls()
    return any_stack


@pytest.fixture
def second_stack(cloud, stack):
    """Another stack in the same account, outside us-east-1."""
    # ministack names a role after its stack alone, so two stacks of one name would share roles.
    second = Stack(cloud, SECOND_REGION, "aftercare-second")
    second.deploy(**REPAIRS_ON)
    yield second
    second.uninstall()
    second.has_trail = False  # or it would deliver events to the region's next stack too


@pytest.fixture
def opentofu(tmp_path):
    started = []

    def start(configuration, account, **options):
        started.append(Tofu(configuration, account.relay.url, account.region, tmp_path, **options))
        return started[-1]

    yield start
    for tofu in started:
        tofu.close()


@pytest.hookimpl(tryfirst=True)  # before xdist reads the marks
def pytest_collection_modifyitems(items):
    for item in items:
        if "shared_account" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("stack"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Shows the functions' logs and the calls made beside a failure."""
    report = yield
    if not report.failed or call.when != "call":
        return report
    fixtures = getattr(item, "funcargs", {})
    calls = []
    if account := fixtures.get("aws"):
        calls = account.relay.calls
        for function in account.functions:
            report.sections.append((f"log of {function.name}", function.runtime.log()))
    if cloud := fixtures.get("cloud"):
        calls = cloud.calls()
        lines = cloud.ministack.log.read_text().splitlines()
        report.sections.append((f"end of {cloud.ministack.log}", "\n".join(lines[-40:])))
    if shown := [repr(made) for made in calls if made.service != "dynamodb"]:
        report.sections.append(("calls, without the ledger's", "\n".join(shown)))
    return report
