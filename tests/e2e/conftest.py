import os

import pytest

from harness.account import Account
from harness.emulator import Moto
from harness.environment import without_aws


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # boto3 in this process must not see the developer's own profile either.
        for name in os.environ.keys() - without_aws().keys():
            patch.delenv(name)
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        emulator = Moto(tmp_path_factory.mktemp("moto") / "moto.log")
        yield emulator
        emulator.close()


@pytest.fixture
def aws(moto, tmp_path):
    moto.reset()
    account = Account(moto.port, tmp_path)
    yield account
    account.close()
    assert account.calls_outside_roles() == [], "infra/template.yaml does not allow these calls"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Shows the functions' logs and the calls made beside a failure."""
    report = yield
    account = getattr(item, "funcargs", {}).get("aws")
    if account and report.failed and call.when == "call":
        for function in account.functions:
            report.sections.append((f"log of {function.name}", function.runtime.log()))
        calls = [repr(made) for made in account.relay.calls if made.service != "dynamodb"]
        report.sections.append(("calls, without the ledger's", "\n".join(calls)))
    return report
