"""The other tests are only as good as the relay's likeness to AWS."""

import json

import pytest
from botocore.exceptions import ClientError

from harness.environment import ACCOUNT, REGION
from harness.resources import Bucket, IotPolicy, RestApi, SsmDocument, allow_list


def test_an_event_carries_the_callers_key_agent_and_request_id(aws):
    IotPolicy(aws)
    answer = aws.client("iot", caller="someone").create_policy_version(
        policyName="fleet", policyDocument=IotPolicy.document(2), setAsDefault=True
    )

    [event] = aws.events("iot-policy")
    record = event["detail"]
    assert record["userIdentity"]["accessKeyId"] == "someone"
    assert record["userAgent"].startswith("Boto3/")
    assert record["requestID"] == answer["ResponseMetadata"]["RequestId"]
    assert record["requestParameters"]["policyName"] == "fleet"
    assert record["requestParameters"]["setAsDefault"] is True
    assert record["responseElements"]["policyVersionId"] == "2"


def test_the_sixth_iot_version_fails_and_its_event_passes_the_rule(aws):
    policy = IotPolicy(aws)
    policy.spoil()
    with pytest.raises(ClientError, match="VersionsLimitExceededException"):
        policy.update()

    record = aws.events("iot-policy")[-1]["detail"]
    assert record["errorCode"] == "VersionsLimitExceededException"
    assert "fleet already has the maximum number of versions (5)" in record["errorMessage"]
    assert record["responseElements"] is None


def test_an_iot_policy_has_tags_and_a_creation_date(aws):
    policy = IotPolicy(aws, "off")
    policy.iot.tag_resource(resourceArn=policy.arn, tags=[{"Key": "a", "Value": "b"}])
    policy.iot.untag_resource(resourceArn=policy.arn, tagKeys=["aftercare"])

    tags = policy.iot.list_tags_for_resource(resourceArn=policy.arn)["tags"]
    assert tags == [{"Key": "a", "Value": "b"}]
    [first] = policy.iot.list_policy_versions(policyName="fleet")["policyVersions"]
    assert policy.iot.get_policy(policyName="fleet")["creationDate"] == first["createDate"]


def test_an_ssm_update_leaves_the_default_behind_and_its_event_hides_the_content(aws):
    document = SsmDocument(aws, "repair")
    document.update()

    latest = document.ssm.describe_document(Name="runbook", DocumentVersion="$LATEST")["Document"]
    assert (latest["LatestVersion"], latest["DefaultVersion"]) == ("2", "1")
    assert latest["Owner"] == ACCOUNT
    assert latest["Tags"] == [{"Key": "aftercare", "Value": "repair"}]
    assert "CreatedDate" in latest
    assert not document.is_sound()
    [event] = aws.events("ssm-document")
    assert event["detail"]["responseElements"]["documentDescription"]["documentVersion"] == "2"
    assert "revision-2" not in json.dumps(event)


def test_a_stage_serves_its_deployment_until_the_next_and_keeps_its_settings(aws):
    api = RestApi(aws, "repair")
    api.spoil()

    deployed = api.gateway.get_deployment(
        restApiId=api.id, deploymentId=api.first_deployment, embed=["apisummary"]
    )
    method = {"authorizationType": "NONE", "apiKeyRequired": False}
    assert deployed["apiSummary"] == {"/orders": {"GET": method}}
    assert not api.is_sound()

    api.gateway.create_deployment(restApiId=api.id, stageName="prod")
    assert api.is_sound()
    assert api.stage()["variables"] == {"backend": "prod.internal"}
    assert api.stage()["tags"] == {"aftercare": "repair"}
    assert api.stage()["lastUpdatedDate"] >= api.stage()["createdDate"]


def test_a_bodys_policy_is_expanded_escaped_and_cleared_by_an_overwrite(aws):
    api = RestApi(aws, policy=allow_list("10.0.0.2/32"))

    shown = api.gateway.get_rest_api(restApiId=api.id)["policy"]
    assert r"\"10.0.0.2\/32\"" in shown
    [statement] = json.loads(json.loads(f'"{shown}"'))["Statement"]
    assert statement["Resource"] == f"arn:aws:execute-api:{REGION}:{ACCOUNT}:{api.id}/*"

    api.policy = None
    api.put_body()
    assert "policy" not in api.gateway.get_rest_api(restApiId=api.id)
    assert api.served_policy()["Statement"] == [statement]


def test_a_stage_is_tagged_by_its_arn(aws):
    api = RestApi(aws, "off")
    arn = f"arn:aws:apigateway:{REGION}::/restapis/{api.id}/stages/prod"
    aws.events()
    api.gateway.tag_resource(resourceArn=arn, tags={"a": "1", "b": "2"})
    api.gateway.untag_resource(resourceArn=arn, tagKeys=["aftercare", "b"])

    assert api.stage()["tags"] == {"a": "1"}
    tagged, _ = aws.events("rest-api")
    assert tagged["detail"]["requestParameters"] == {
        "resourceArn": arn,
        "tagResourceInput": {"tags": {"a": "1", "b": "2"}},
        "template": False,
    }


def test_a_swagger_body_in_yaml_with_a_mock_integration_imports(aws):
    gateway = aws.client("apigateway")
    body = """
        swagger: "2.0"
        info: {title: stub}
        paths:
          /ping:
            get:
              x-amazon-apigateway-integration: {type: mock}
    """
    api = gateway.import_rest_api(body=body)["id"]
    gateway.create_deployment(restApiId=api, stageName="prod")

    assert aws.relay.gateway.served(api, "prod").backends() == {"GET /ping": None}
    names = [event["detail"]["eventName"] for event in aws.events("rest-api")]
    assert names == ["ImportRestApi", "CreateDeployment"]


def test_s3s_bucket_calls_become_events_and_its_object_calls_do_not(aws):
    bucket = Bucket(aws)
    bucket.s3.put_object(Bucket=bucket.name, Key="a", Body=b"<not XML")
    bucket.s3.copy_object(Bucket=bucket.name, Key="b", CopySource=f"{bucket.name}/a")
    bucket.spoil()

    assert [call.operation for call in aws.relay.calls[-3:-1]] == ["PutObject", "CopyObject"]
    put, delete = (event["detail"] for event in aws.events()[-2:])
    assert put["eventName"] == "PutBucketReplication"
    assert put["requestParameters"]["ReplicationConfiguration"]["Rule"]["ID"] == "everything"
    assert delete["eventName"] == "DeleteBucketReplication"
    assert delete["requestParameters"]["bucketName"] == bucket.name
