"""Where the binaries are, and the only environment that a test process gets."""

import os
from pathlib import Path

ACCOUNT = "123456789012"  # moto's
REGION = "us-east-1"
SECOND_REGION = "eu-west-1"
REPLICATION_ROLE = f"arn:aws:iam::{ACCOUNT}:role/replication"
ROOT = Path(__file__).resolve().parents[3]


def binary(name: str) -> Path:
    path = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug" / name
    if not path.is_file():
        raise FileNotFoundError(f"{path} is not built. Start the tests with tests/e2e/run.")
    return path


def aws_variables(endpoint: str, caller: str, region: str = REGION) -> dict[str, str]:
    """Dummy credentials and a loopback endpoint. The access key is the caller's name."""
    return {
        "AWS_ACCESS_KEY_ID": caller,
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_REGION": region,
        "AWS_DEFAULT_REGION": region,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


def without_aws() -> dict[str, str]:
    """This process's environment, less whatever could lead to a real account."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("AWS_", "AFTERCARE_")) or name.startswith("AWS_LC_")
    }
