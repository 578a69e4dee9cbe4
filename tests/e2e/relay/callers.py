"""Who CloudTrail says made a call.

The access key names the principal. Tools and scripts are told apart by the user agent that they
really sent. The console and CloudFormation cannot run here, so a client sends theirs.
"""

import uuid

from relay.messages import Json, Request

CLOUDFORMATION = "cloudformation.amazonaws.com"
CONSOLE = "AWS Internal"


def described(request: Request) -> Json:
    """The fields of a record that depend on the caller."""
    name, account = request.access_key, request.account
    agent = request.headers.get("user-agent", "")
    role = {
        "type": "Role",
        "principalId": "AROAEXAMPLE",
        "arn": f"arn:aws:iam::{account}:role/{name}",
        "accountId": account,
        "userName": name,
    }
    identity = {
        "type": "AssumedRole",
        "principalId": f"AROAEXAMPLE:{name}",
        "arn": f"arn:aws:sts::{account}:assumed-role/{name}/{name}",
        "accountId": account,
        "sessionContext": {"sessionIssuer": role},
    }
    if agent == CLOUDFORMATION:
        identity["invokedBy"] = agent
        return {"userIdentity": identity, "sourceIPAddress": agent, "userAgent": agent}

    # A key can change within one run, so here it changes with every call.
    identity["accessKeyId"] = f"ASIA{uuid.uuid4().hex[:16].upper()}"
    return {
        "userIdentity": identity,
        "sourceIPAddress": "192.0.2.1",
        "userAgent": f"[{agent}]" if request.service == "s3" else agent,
    } | ({"sessionCredentialFromConsole": "true"} if agent == CONSOLE else {})
