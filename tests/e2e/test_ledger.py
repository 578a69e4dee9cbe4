import re
import subprocess

from harness.environment import ROOT, aws_variables, without_aws


def test_the_ledger_suite_passes_on_dynamodb(aws):
    env = without_aws() | aws_variables(aws.relay.url, "ledger-suite")
    suite = subprocess.run(
        ["cargo", "test", "--workspace", "--locked", "--test", "ledger", "--", "--ignored"],
        cwd=ROOT,
        env=env | {"AFTERCARE_TEST_DYNAMODB": aws.relay.url},
        capture_output=True,
        text=True,
        check=False,
    )

    assert suite.returncode == 0, suite.stdout + suite.stderr
    assert re.search(r"ok\. [1-9]\d* passed", suite.stdout), suite.stdout
    assert "PutItem" in {call.operation for call in aws.relay.calls}
