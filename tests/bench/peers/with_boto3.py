"""The least that a Python function must do to answer the same `check`."""

import os

import boto3

iot, dynamodb = boto3.client("iot"), boto3.client("dynamodb")


def handler(event: dict[str, str], _: object) -> dict[str, str]:
    name = event["resource"]
    key = {"pk": {"S": "records#iot-policy"}, "sk": {"S": name}}
    dynamodb.get_item(TableName=os.environ["AFTERCARE_TABLE"], Key=key, ConsistentRead=True)
    iot.list_tags_for_resource(resourceArn=iot.get_policy(policyName=name)["policyArn"])
    versions = iot.list_policy_versions(policyName=name)["policyVersions"]
    return {"status": "healthy" if len(versions) < 5 else "would-repair"}
