"""How API Gateway rewrites a resource policy between taking it and showing it."""

import json
from typing import Any

SHORT_ARN = "execute-api:/"


def stored(policy: Any, api_arn: str) -> Any:
    """Expands `execute-api:/` and collapses one-element arrays, but not the statement list."""
    if isinstance(policy, dict):
        result = {key: stored(value, api_arn) for key, value in policy.items()}
        if isinstance(result.get("Statement"), dict):
            result["Statement"] = [result["Statement"]]
        return result
    if isinstance(policy, list):
        items = [stored(item, api_arn) for item in policy]
        return items[0] if len(items) == 1 else items
    if isinstance(policy, str) and policy.startswith(SHORT_ARN):
        return f"{api_arn}/{policy.removeprefix(SHORT_ARN)}"
    return policy


def shown(policy: Any) -> str:
    """The text that an SDK hands over: still escaped once, slashes included."""
    text = json.dumps(policy, separators=(",", ":"))
    return json.dumps(text)[1:-1].replace("/", "\\/")
