"""boto3 clients with dummy credentials, for endpoints on loopback."""

from functools import cache
from typing import Any

import boto3
from botocore.config import Config


@cache
def _session() -> Any:
    return boto3.Session()  # shared, as it loads each API model once


def client(
    service: str,
    region: str,
    endpoint: str,
    key: str,
    secret: str = "dummy",
    agent: str | None = None,
) -> Any:
    """With no `agent` it is a script: boto3 sends its own."""
    made = _session().client(
        service,
        region_name=region,
        endpoint_url=endpoint,
        aws_access_key_id=key,
        aws_secret_access_key=secret,
        config=Config(retries={"total_max_attempts": 1}, proxies={}, read_timeout=150),
    )
    if agent:
        # Config(user_agent=...) would have botocore's name added to it.
        header = {"User-Agent": agent}
        made.meta.events.register(
            "before-send", lambda request, **_: request.headers.update(header)
        )
    return made
