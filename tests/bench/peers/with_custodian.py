"""What Cloud Custodian's own handler does before its first call: import, and load one policy."""

from c7n.config import Config
from c7n.handler import PolicyCollection, load_resources


def handler(_event: object, _context: object) -> dict[str, int]:
    load_resources(["aws.ssm-document"])
    policies = {"policies": [{"name": "bench", "resource": "aws.ssm-document"}]}
    return {"loaded": len(PolicyCollection.from_data(policies, Config.empty()))}
