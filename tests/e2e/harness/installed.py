"""What the template and a plan of the Terraform module would each make, in one form."""

import json
from typing import Any

from harness.environment import ACCOUNT
from relay import Json
from resolve import TEMPLATE, Stack

Facts = dict[tuple[str, str], Any]
"""By the sort of fact, and the name of the resource that it is about."""

# Only the way of installing knows these.
OWN_VARIABLES = {"AFTERCARE_QUEUE_URL", "AFTERCARE_INSTALLED_BY", "AFTERCARE_STACK"}
ALARM = {
    "AlarmDescription": "alarm_description",
    "Namespace": "namespace",
    "MetricName": "metric_name",
    "Statistic": "statistic",
    "Period": "period",
    "EvaluationPeriods": "evaluation_periods",
    "ComparisonOperator": "comparison_operator",
    "Threshold": "threshold",
    "TreatMissingData": "treat_missing_data",
}
FUNCTION = {
    "Description": "description",
    "Runtime": "runtime",
    "Handler": "handler",
    "Architectures": "architectures",
    "MemorySize": "memory_size",
    "Timeout": "timeout",
}


def _variables(variables: Json) -> Json:
    kinds = sorted(filter(None, variables["AFTERCARE_KINDS"].split(",")))
    return {k: v for k, v in variables.items() if k not in OWN_VARIABLES} | {
        "AFTERCARE_KINDS": kinds
    }


def of_template(parameters: Json, region: str) -> Facts:
    """Resources that CloudFormation names get the module's names."""

    def arn(service: str, resource: str) -> str:
        return f"arn:aws:{service}:{region}:{ACCOUNT}:{resource}"

    def role(logical_id: str) -> str:
        function = TEMPLATE["Resources"].get(logical_id.removesuffix("Role") + "Function")
        return str(function["Properties"]["FunctionName"]) if function else "aftercare-hub"

    def lookup(logical_id: str, attribute: str) -> str:
        written = TEMPLATE["Resources"][logical_id]["Properties"]
        bucket = f"aftercare-trail-{ACCOUNT}-{region}"
        match TEMPLATE["Resources"][logical_id]["Type"].rpartition("::")[2], attribute:
            case "Queue", "Arn":
                return arn("sqs", written["QueueName"])
            case "Topic", _:
                return arn("sns", written["TopicName"])
            case "LogGroup", _:
                return arn("logs", f"log-group:{written['LogGroupName']}:*")
            case "Role", _:
                return f"arn:aws:iam::{ACCOUNT}:role/{role(logical_id)}-{region}"
            case "Bucket", _:
                return f"arn:aws:s3:::{bucket}" if attribute == "Arn" else bucket
            case sort, _:
                return str(stack.value(written[f"{sort}Name"]))

    stack = Stack(parameters, region, ACCOUNT, lookup)

    def each(type_name: str) -> list[Json]:
        return list(stack.resources(f"AWS::{type_name}").values())

    facts: Facts = {}
    for logical_id, it in stack.resources("AWS::IAM::Role").items():
        name = f"{role(logical_id)}-{region}"
        facts["trust", name] = it["AssumeRolePolicyDocument"], it.get("PermissionsBoundary")
        facts["grants", name] = [
            s for p in it["Policies"] for s in p["PolicyDocument"]["Statement"]
        ]
    for it in each("Events::Rule"):
        when = it.get("EventPattern") or it["ScheduleExpression"]
        facts["rule", it["Name"]] = it.get("EventBusName", "default"), when
        [target] = it["Targets"]
        text = target.get("InputTransformer")
        words = text and (text["InputPathsMap"], text["InputTemplate"])
        facts["target", it["Name"]] = target["Arn"], target.get("Input"), words
    for it in each("SQS::Queue"):
        facts["queue", it["QueueName"]] = (
            (it["MessageRetentionPeriod"], it.get("VisibilityTimeout", 30)),
            (it["SqsManagedSseEnabled"], it.get("KmsMasterKeyId"), it.get("RedrivePolicy")),
        )
    for sort in ("SQS::QueuePolicy", "SNS::TopicPolicy", "S3::BucketPolicy"):
        for it in each(sort):
            facts["policy", it["PolicyDocument"]["Statement"][0]["Resource"]] = it["PolicyDocument"]
    for it in each("Lambda::Function"):
        facts["function", it["FunctionName"]] = [it[key] for key in FUNCTION], it["Code"]
        facts["variables", it["FunctionName"]] = _variables(it["Environment"]["Variables"])
        if "RecursiveLoop" in it:
            facts["loop", it["FunctionName"]] = it["RecursiveLoop"]
    for it in each("Lambda::EventSourceMapping"):
        limits = it["BatchSize"], it["ScalingConfig"]["MaximumConcurrency"]
        facts["mapping", it["FunctionName"]] = (
            it["EventSourceArn"],
            it["FunctionResponseTypes"],
            limits,
        )
    for it in each("Logs::LogGroup"):
        facts["logs", it["LogGroupName"]] = int(it["RetentionInDays"]), it.get("KmsKeyId")
    for it in each("CloudWatch::Alarm"):
        about = {dimension["Name"]: dimension["Value"] for dimension in it.get("Dimensions", [])}
        facts["alarm", it["AlarmName"]] = [str(it[key]) for key in ALARM], about, it["AlarmActions"]
    for it in each("CloudWatch::Dashboard"):
        facts["dashboard", it["DashboardName"]] = json.loads(it["DashboardBody"])
    for it in each("DynamoDB::Table"):
        key = it.get("SSESpecification", {}).get("KMSMasterKeyId")
        facts["table", it["TableName"]] = it["TimeToLiveSpecification"]["AttributeName"], key
    for it in each("SNS::Topic"):
        facts["topic", it["TopicName"]] = it.get("KmsMasterKeyId")
    for it in each("SNS::Subscription"):
        facts["subscription", it["Endpoint"]] = it["Protocol"], it["TopicArn"]
    for it in each("CloudTrail::Trail"):
        calls = it["EventSelectors"][0]["ReadWriteType"]
        facts["trail", it["TrailName"]] = it["S3BucketName"], calls, it.get("KMSKeyId")
    return facts


def of_plan(plan: Json) -> Facts:
    facts: Facts = {}
    for resource in plan["planned_values"]["root_module"]["resources"]:
        it = resource["values"]
        match resource["type"].removeprefix("aws_"):
            case "iam_role":
                trust = json.loads(it["assume_role_policy"])
                facts["trust", it["name"]] = trust, it["permissions_boundary"]
            case "iam_role_policy":
                facts["grants", it["role"]] = json.loads(it["policy"])["Statement"]
            case "cloudwatch_event_rule":
                when = it["schedule_expression"] or json.loads(it["event_pattern"])
                facts["rule", it["name"]] = it["event_bus_name"], when
            case "cloudwatch_event_target":
                texts = [(t["input_paths"], t["input_template"]) for t in it["input_transformer"]]
                facts["target", it["rule"]] = it["arn"], it["input"], next(iter(texts), None)
            case "sqs_queue":
                redrive = json.loads(it.get("redrive_policy", "null"))
                facts["queue", it["name"]] = (
                    (it["message_retention_seconds"], it["visibility_timeout_seconds"]),
                    (it.get("sqs_managed_sse_enabled", False), it["kms_master_key_id"], redrive),
                )
            case "sqs_queue_policy" | "sns_topic_policy" | "s3_bucket_policy":
                policy = json.loads(it["policy"])
                facts["policy", policy["Statement"][0]["Resource"]] = policy
            case "lambda_function":
                name, code = (
                    it["function_name"],
                    {"S3Bucket": it["s3_bucket"], "S3Key": it["s3_key"]},
                )
                facts["function", name] = [it[key] for key in FUNCTION.values()], code
                facts["variables", name] = _variables(it["environment"][0]["variables"])
            case "lambda_function_recursion_config":
                facts["loop", it["function_name"]] = it["recursive_loop"]
            case "lambda_event_source_mapping":
                limits = it["batch_size"], it["scaling_config"][0]["maximum_concurrency"]
                source, answers = it["event_source_arn"], it["function_response_types"]
                facts["mapping", it["function_name"]] = source, answers, limits
            case "cloudwatch_log_group":
                facts["logs", it["name"]] = it["retention_in_days"], it["kms_key_id"]
            case "cloudwatch_metric_alarm":
                settings = [str(it[key]) for key in ALARM.values()]
                facts["alarm", it["alarm_name"]] = (
                    settings,
                    it["dimensions"] or {},
                    it["alarm_actions"],
                )
            case "cloudwatch_dashboard":
                facts["dashboard", it["dashboard_name"]] = json.loads(it["dashboard_body"])
            case "dynamodb_table":
                key = it["server_side_encryption"][0].get("kms_key_arn")
                facts["table", it["name"]] = it["ttl"][0]["attribute_name"], key
            case "sns_topic":
                facts["topic", it["name"]] = it["kms_master_key_id"]
            case "sns_topic_subscription":
                facts["subscription", it["endpoint"]] = it["protocol"], it["topic_arn"]
            case "cloudtrail":
                calls = it["event_selector"][0]["read_write_type"]
                facts["trail", it["name"]] = it["s3_bucket_name"], calls, it["kms_key_id"]
            case other if not other.startswith("s3_bucket"):
                raise ValueError(f"say here what the template has for {resource['address']}")
    return facts
