"""The watched resources, changed the way a pipeline changes them."""

import json
import time
from abc import ABC, abstractmethod

from botocore.exceptions import ClientError

from harness.account import Account
from harness.environment import REPLICATION_ROLE
from relay import Json

# How the provider's user agent begins. test_opentofu.py compares it with the real one.
TERRAFORM = (
    "APN/1.0 HashiCorp/1.0 Terraform/1.11.5 (+https://www.terraform.io) terraform-provider-aws/dev"
)


def _tag_list(tag: str | None) -> list[Json]:
    return [{"Key": "aftercare", "Value": tag}] if tag else [{"Key": "team", "Value": "platform"}]


class Resource(ABC):
    """What the tests that hold for every kind need. Each takes the `aftercare` tag's value."""

    kind: str
    name: str  # as an outcome gives it
    repair_calls: tuple[str, ...]

    @abstractmethod
    def spoil(self) -> None:
        """Makes the successful change that leaves the resource wrong."""

    @abstractmethod
    def is_sound(self) -> bool: ...


class IotPolicy(Resource):
    kind = "iot-policy"
    repair_calls = ("DeletePolicyVersion",)

    def __init__(self, account: Account, tag: str | None = None, name: str = "fleet") -> None:
        self.name = name
        self.iot = account.client("iot")
        self._revision = 1
        self.arn = self.iot.create_policy(
            policyName=name, policyDocument=self.document(1), tags=_tag_list(tag)
        )["policyArn"]

    @staticmethod
    def document(revision: int) -> str:
        topic = f"arn:aws:iot:*:*:topic/revision-{revision}"
        statement = {"Effect": "Allow", "Action": "iot:Publish", "Resource": topic}
        return json.dumps({"Version": "2012-10-17", "Statement": [statement]}, indent=1)

    def update(self) -> None:
        self._revision += 1
        self.iot.create_policy_version(
            policyName=self.name, policyDocument=self.document(self._revision), setAsDefault=True
        )

    def versions(self) -> list[int]:
        listed = self.iot.list_policy_versions(policyName=self.name)["policyVersions"]
        return sorted(int(version["versionId"]) for version in listed)

    def default(self) -> int:
        return int(self.iot.get_policy(policyName=self.name)["defaultVersionId"])

    def content(self, version: int) -> str:
        found = self.iot.get_policy_version(policyName=self.name, policyVersionId=str(version))
        return str(found["policyDocument"])

    def spoil(self) -> None:
        for _ in range(5 - len(self.versions())):
            self.update()

    def is_sound(self) -> bool:
        return len(self.versions()) < 5


class SsmDocument(Resource):
    kind = "ssm-document"
    repair_calls = ("UpdateDocumentDefaultVersion",)

    def __init__(self, account: Account, tag: str | None = None, name: str = "runbook") -> None:
        self.name = name
        self.ssm = account.client("ssm")
        self._revision = 1
        self.ssm.create_document(
            Name=name, Content=self.document(1), DocumentType="Command", Tags=_tag_list(tag)
        )

    @staticmethod
    def document(revision: int) -> str:
        inputs = {"runCommand": [f"echo revision-{revision}"]}
        step = {"action": "aws:runShellScript", "name": "run", "inputs": inputs}
        return json.dumps({"schemaVersion": "2.2", "mainSteps": [step]})

    def update(self, content: str | None = None) -> None:
        self.ssm.update_document(
            Name=self.name,
            Content=content or self.document(self._revision + 1),
            DocumentVersion="$LATEST",
        )
        self._revision += 1

    def set_default(self, version: int) -> None:
        self.ssm.update_document_default_version(Name=self.name, DocumentVersion=str(version))

    def default(self) -> int:
        return int(self.ssm.describe_document(Name=self.name)["Document"]["DefaultVersion"])

    def spoil(self) -> None:
        self.update()

    def is_sound(self) -> bool:
        runs = self.ssm.get_document(Name=self.name)["Content"]
        return bool(json.loads(runs) == json.loads(self.document(self._revision)))


class RestApi(Resource):
    """An API defined by an OpenAPI body, deployed to the stage `prod`, which gets the tag."""

    kind = "rest-api"
    repair_calls = ("CreateDeployment", "UpdateStage")

    def __init__(self, account: Account, tag: str | None = None, policy: Json | None = None):
        self.gateway = account.client("apigateway")
        self.policy = policy
        self.routes = {"GET /orders": "https://orders.example.com/v1"}
        self.mistyped: set[str] = set()  # routes that name a model which the body lacks
        self._served = account.relay.gateway.served
        self.id = self.gateway.create_rest_api(name="shop")["id"]
        self.name = f"{self.id}/prod"
        self.put_body()
        self.first_deployment = self.gateway.create_deployment(restApiId=self.id)["id"]
        self.add_stage("prod", tag)

    def add_stage(self, name: str, tag: str | None, **settings: object) -> None:
        self.gateway.create_stage(
            restApiId=self.id,
            stageName=name,
            deploymentId=self.first_deployment,
            variables={"backend": f"{name}.internal"},
            tags={"aftercare": tag} if tag else {},
            **settings,
        )

    def put_body(self) -> None:
        paths: Json = {}
        for route, uri in self.routes.items():
            verb, path = route.split()
            # The empty template is the console's default, and comes back from AWS as null.
            passed_on = {"statusCode": "200", "responseTemplates": {"application/json": ""}}
            integration = {"type": "http", "httpMethod": verb, "uri": uri}
            paths.setdefault(path, {})[verb.lower()] = {
                "responses": {"200": {"description": "OK"}},
                "x-amazon-apigateway-integration": integration
                | {"responses": {"default": passed_on}},
            }
            if route in self.mistyped:
                schema = {"schema": {"$ref": "#/components/schemas/Mistyped"}}
                paths[path][verb.lower()]["requestBody"] = {"content": {"application/json": schema}}
        body: Json = {"openapi": "3.0.1", "info": {"title": "shop", "version": "1"}, "paths": paths}
        if self.policy:
            body["x-amazon-apigateway-policy"] = self.policy
        self.gateway.put_rest_api(restApiId=self.id, mode="overwrite", body=json.dumps(body))

    def stage(self, name: str = "prod") -> Json:
        found = self.gateway.get_stage(restApiId=self.id, stageName=name)
        return {key: value for key, value in found.items() if key != "ResponseMetadata"}

    def served_routes(self, stage: str = "prod") -> dict[str, str | None]:
        return self._served(self.id, stage).backends()

    def served_policy(self, stage: str = "prod") -> Json | None:
        return self._served(self.id, stage).policy

    def spoil(self) -> None:
        self.routes[f"GET /new{len(self.routes)}"] = "https://new.example.com"
        self.put_body()

    def is_sound(self) -> bool:
        return self.served_routes() == self.routes


class Bucket(Resource):
    """A versioned bucket that replicates to another."""

    kind = "s3-replication"
    repair_calls = ("PutBucketReplication",)

    def __init__(self, account: Account, tag: str | None = None, name: str = "records") -> None:
        self.name = name
        self._account = account
        self.s3 = account.client("s3")
        self._destination = versioned_bucket(account, f"copy-of-{name}")
        self.create(tag)
        self.replicate()

    def create(self, tag: str | None) -> None:
        versioned_bucket(self._account, self.name)
        if tag:
            self.s3.put_bucket_tagging(Bucket=self.name, Tagging={"TagSet": _tag_list(tag)})

    def replicate(self, role: str = REPLICATION_ROLE) -> None:
        rule = {
            "ID": "everything",
            "Priority": 1,
            "Status": "Enabled",
            "Filter": {"Prefix": ""},
            "DeleteMarkerReplication": {"Status": "Disabled"},
            "Destination": {"Bucket": self._destination},
        }
        configuration = {"Role": role, "Rules": [rule]}
        self.s3.put_bucket_replication(Bucket=self.name, ReplicationConfiguration=configuration)
        self._written, self._written_at = self.replication(), time.time()

    def replication(self) -> Json | None:
        return replication_of(self._account, self.name)

    def spoil(self) -> None:
        self.remove_replication(TERRAFORM)

    def remove_replication(self, agent: str | None) -> None:
        # Events have whole seconds. A wipe in the second of a put and its copy may have come first.
        time.sleep(max(0, int(self._written_at) + 1 - time.time()))
        self._account.client("s3", agent=agent).delete_bucket_replication(Bucket=self.name)

    def is_sound(self) -> bool:
        return self.replication() == self._written


def versioned_bucket(account: Account, name: str) -> str:
    """Returns its ARN."""
    s3 = account.client("s3")
    where = {"CreateBucketConfiguration": {"LocationConstraint": account.region}}
    s3.create_bucket(Bucket=name, **({} if account.region == "us-east-1" else where))
    s3.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
    return f"arn:aws:s3:::{name}"


def replication_of(account: Account, bucket: str) -> Json | None:
    try:
        found = account.client("s3").get_bucket_replication(Bucket=bucket)
    except ClientError as error:
        if error.response["Error"]["Code"] != "ReplicationConfigurationNotFoundError":
            raise
        return None
    return dict(found["ReplicationConfiguration"])


def allow_list(address: str) -> Json:
    statement = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": ["execute-api:Invoke"],
        "Resource": ["execute-api:/*"],
        "Condition": {"IpAddress": {"aws:SourceIp": [address]}},
    }
    return {"Version": "2012-10-17", "Statement": [statement]}
