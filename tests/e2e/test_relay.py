"""The other tests are only as good as the relay's likeness to AWS."""

import json
import time
from email.utils import parsedate_to_datetime

import pytest
from botocore.exceptions import ClientError

from harness import clients
from harness.environment import ACCOUNT, REGION, SECOND_REGION
from harness.resources import TERRAFORM, Bucket, IotPolicy, RestApi, SsmDocument, allow_list
from relay.callers import CLOUDFORMATION, CONSOLE


def test_an_event_carries_the_callers_role_agent_and_request_id(aws):
    IotPolicy(aws)
    answer = aws.client("iot", caller="someone").create_policy_version(
        policyName="fleet", policyDocument=IotPolicy.document(2), setAsDefault=True
    )

    [event] = aws.events("iot-policy")
    record = event["detail"]
    assert record["userIdentity"]["arn"] == f"arn:aws:sts::{ACCOUNT}:assumed-role/someone/someone"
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


def test_each_kind_of_caller_is_recorded_as_cloudtrail_records_it(aws):
    bucket = Bucket(aws)
    aws.events()
    for agent in (TERRAFORM, CONSOLE, CLOUDFORMATION):
        bucket.remove_replication(agent)

    tool, console, stack = (event["detail"] for event in aws.events())
    assert tool["userAgent"] == f"[{TERRAFORM}]"
    assert tool["userIdentity"]["arn"] == console["userIdentity"]["arn"]
    assert tool["userIdentity"]["accessKeyId"] != console["userIdentity"]["accessKeyId"]
    assert "sessionCredentialFromConsole" not in tool
    assert console["sessionCredentialFromConsole"] == "true"
    assert stack["userIdentity"]["invokedBy"] == stack["userAgent"] == CLOUDFORMATION
    assert "accessKeyId" not in stack["userIdentity"]


def test_a_deployments_event_has_its_id_and_its_answer_is_dated(aws):
    api = RestApi(aws)
    answer = api.gateway.create_deployment(restApiId=api.id)

    assert aws.events("rest-api")[-1]["detail"]["responseElements"]["id"] == answer["id"]
    date = parsedate_to_datetime(answer["ResponseMetadata"]["HTTPHeaders"]["date"])
    assert 0 <= (date - answer["createdDate"]).total_seconds() < 30


def test_an_import_with_a_mistyped_model_succeeds_with_a_warning_and_without_that_route(aws):
    api = RestApi(aws)
    api.mistyped = {"GET /orders"}
    api.spoil()

    [warning] = aws.events("rest-api")[-1]["detail"]["responseElements"]["warnings"]
    assert "/orders" in warning
    api.gateway.create_deployment(restApiId=api.id, stageName="prod")
    assert list(api.served_routes()) == ["GET /new1"]


def test_an_empty_mapping_template_comes_back_as_null(aws):
    api = RestApi(aws)
    api.gateway.get_resources(restApiId=api.id, embed=["methods"])

    assert b'"responseTemplates": {"application/json": null}' in aws.relay.calls[-1].response.body


def test_a_buckets_date_moves_with_its_configuration_except_at_us_east_1(aws):
    def date_at(region):
        s3 = clients.client("s3", region, aws.relay.url, "pipeline")
        [found] = [b for b in s3.list_buckets()["Buckets"] if b["Name"] == bucket.name]
        return found["CreationDate"]

    bucket = Bucket(aws)
    created = date_at("us-east-1")
    time.sleep(1)
    bucket.spoil()

    assert date_at(SECOND_REGION) > created == date_at("us-east-1")
