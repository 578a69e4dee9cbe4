import contextlib
import os

import pytest

from harness.account import Account
from harness.emulator import Moto
from harness.environment import REPLICATION_ROLE, without_aws
from harness.stack import SETTLE_SECONDS, Stack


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
def shared_account(tmp_path_factory):
    with contextlib.closing(Stack(tmp_path_factory.mktemp("stack"))) as stack:
        yield stack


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
    wanted = {"DryRun": "false", "SettleSeconds": str(SETTLE_SECONDS)}
    wanted["ReplicationRoles"] = REPLICATION_ROLE
    if not wanted.items() <= any_stack.parameters().items():
        any_stack.deploy(**wanted)
        any_stack.wait_until_idle()
        assert any_stack.calls_outside_roles() == [], "the roles do not allow these calls"
        any_stack.forget_calls()
    return any_stack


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
    if stack := fixtures.get("shared_account"):
        calls = stack.calls()
        lines = stack.ministack.log.read_text().splitlines()
        report.sections.append((f"end of {stack.ministack.log}", "\n".join(lines[-40:])))
    if shown := [repr(made) for made in calls if made.service != "dynamodb"]:
        report.sections.append(("calls, without the ledger's", "\n".join(shown)))
    return report
