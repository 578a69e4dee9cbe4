# Made by `cargo run -p aftercare-generate` from the kinds' manifests. Do not edit.

variable "iot_policy_enabled" {
  description = "Install aftercare-iot-policy, in the regions that have IoT policies."
  type        = bool
  default     = true
  nullable    = false
}

variable "iot_policy_repair" {
  description = "Globs of IoT policies to repair without a tag."
  type        = list(string)
  default     = ["*"]
  nullable    = false

  validation {
    condition     = length(join(",", var.iot_policy_repair)) <= 1500 && alltrue([for glob in var.iot_policy_repair : can(regex("^[^{},\\[]*(\\[[^{},\\]]+\\][^{},\\[]*)*$", glob)) && !strcontains(glob, "**")])
    error_message = "Give globs with no comma, braces, ** or unclosed [, of 1,500 characters at most in all."
  }
}

variable "iot_policy_ignore" {
  description = "Globs of IoT policies to leave alone."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(join(",", var.iot_policy_ignore)) <= 1500 && alltrue([for glob in var.iot_policy_ignore : can(regex("^[^{},\\[]*(\\[[^{},\\]]+\\][^{},\\[]*)*$", glob)) && !strcontains(glob, "**")])
    error_message = "Give globs with no comma, braces, ** or unclosed [, of 1,500 characters at most in all."
  }
}

variable "iot_policy_keep_versions" {
  description = "How many of a policy's five versions are kept."
  type        = number
  default     = 4
  nullable    = false

  validation {
    condition     = contains(range(2, 5), var.iot_policy_keep_versions)
    error_message = "Give a whole number from 2 to 4."
  }
}

variable "ssm_document_enabled" {
  description = "Install aftercare-ssm-document."
  type        = bool
  default     = true
  nullable    = false
}

variable "ssm_document_repair" {
  description = "Globs of SSM documents to repair without a tag."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(join(",", var.ssm_document_repair)) <= 1500 && alltrue([for glob in var.ssm_document_repair : can(regex("^[^{},\\[]*(\\[[^{},\\]]+\\][^{},\\[]*)*$", glob)) && !strcontains(glob, "**")])
    error_message = "Give globs with no comma, braces, ** or unclosed [, of 1,500 characters at most in all."
  }
}

variable "ssm_document_ignore" {
  description = "Globs of SSM documents to leave alone."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(join(",", var.ssm_document_ignore)) <= 1500 && alltrue([for glob in var.ssm_document_ignore : can(regex("^[^{},\\[]*(\\[[^{},\\]]+\\][^{},\\[]*)*$", glob)) && !strcontains(glob, "**")])
    error_message = "Give globs with no comma, braces, ** or unclosed [, of 1,500 characters at most in all."
  }
}

variable "rest_api_enabled" {
  description = "Install aftercare-rest-api."
  type        = bool
  default     = true
  nullable    = false
}

variable "rest_api_repair" {
  description = "Globs of REST APIs and stages to repair without a tag."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(join(",", var.rest_api_repair)) <= 1500 && alltrue([for glob in var.rest_api_repair : can(regex("^[^{},\\[]*(\\[[^{},\\]]+\\][^{},\\[]*)*$", glob)) && !strcontains(glob, "**")])
    error_message = "Give globs with no comma, braces, ** or unclosed [, of 1,500 characters at most in all."
  }
}

variable "rest_api_ignore" {
  description = "Globs of REST APIs and stages to leave alone."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(join(",", var.rest_api_ignore)) <= 1500 && alltrue([for glob in var.rest_api_ignore : can(regex("^[^{},\\[]*(\\[[^{},\\]]+\\][^{},\\[]*)*$", glob)) && !strcontains(glob, "**")])
    error_message = "Give globs with no comma, braces, ** or unclosed [, of 1,500 characters at most in all."
  }
}

variable "s3_replication_enabled" {
  description = "Install aftercare-s3-replication."
  type        = bool
  default     = true
  nullable    = false
}

variable "s3_replication_repair" {
  description = "Globs of buckets to repair without a tag."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(join(",", var.s3_replication_repair)) <= 1500 && alltrue([for glob in var.s3_replication_repair : can(regex("^[^{},\\[]*(\\[[^{},\\]]+\\][^{},\\[]*)*$", glob)) && !strcontains(glob, "**")])
    error_message = "Give globs with no comma, braces, ** or unclosed [, of 1,500 characters at most in all."
  }
}

variable "s3_replication_ignore" {
  description = "Globs of buckets to leave alone."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(join(",", var.s3_replication_ignore)) <= 1500 && alltrue([for glob in var.s3_replication_ignore : can(regex("^[^{},\\[]*(\\[[^{},\\]]+\\][^{},\\[]*)*$", glob)) && !strcontains(glob, "**")])
    error_message = "Give globs with no comma, braces, ** or unclosed [, of 1,500 characters at most in all."
  }
}

variable "replication_roles" {
  description = "The roles that a restored replication configuration may use, as ARNs in which * stands for any text. With none, a wipe is only reported."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for role in var.replication_roles : can(regex("^arn:[a-z-]+:iam::([0-9]{12}|\\*):role/(\\*?[\\w+=.@/-])+\\*?$", role))])
    error_message = "Give ARNs of roles, in which * may stand for the account and for parts of the name."
  }
}

variable "lambda_alias_enabled" {
  description = "Install aftercare-lambda-alias."
  type        = bool
  default     = false
  nullable    = false
}

variable "lambda_alias_repair" {
  description = "Globs of Lambda aliases to repair without a tag."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(join(",", var.lambda_alias_repair)) <= 1500 && alltrue([for glob in var.lambda_alias_repair : can(regex("^[^{},\\[]*(\\[[^{},\\]]+\\][^{},\\[]*)*$", glob)) && !strcontains(glob, "**")])
    error_message = "Give globs with no comma, braces, ** or unclosed [, of 1,500 characters at most in all."
  }
}

variable "lambda_alias_ignore" {
  description = "Globs of Lambda aliases to leave alone."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(join(",", var.lambda_alias_ignore)) <= 1500 && alltrue([for glob in var.lambda_alias_ignore : can(regex("^[^{},\\[]*(\\[[^{},\\]]+\\][^{},\\[]*)*$", glob)) && !strcontains(glob, "**")])
    error_message = "Give globs with no comma, braces, ** or unclosed [, of 1,500 characters at most in all."
  }
}

variable "s3_notification_enabled" {
  description = "Install aftercare-s3-notification."
  type        = bool
  default     = false
  nullable    = false
}

variable "s3_notification_repair" {
  description = "Globs of buckets to repair without a tag."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(join(",", var.s3_notification_repair)) <= 1500 && alltrue([for glob in var.s3_notification_repair : can(regex("^[^{},\\[]*(\\[[^{},\\]]+\\][^{},\\[]*)*$", glob)) && !strcontains(glob, "**")])
    error_message = "Give globs with no comma, braces, ** or unclosed [, of 1,500 characters at most in all."
  }
}

variable "s3_notification_ignore" {
  description = "Globs of buckets to leave alone."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(join(",", var.s3_notification_ignore)) <= 1500 && alltrue([for glob in var.s3_notification_ignore : can(regex("^[^{},\\[]*(\\[[^{},\\]]+\\][^{},\\[]*)*$", glob)) && !strcontains(glob, "**")])
    error_message = "Give globs with no comma, braces, ** or unclosed [, of 1,500 characters at most in all."
  }
}

locals {
  without_loop_detection = ["ap-southeast-6", "mx-central-1", "us-gov-east-1", "us-gov-west-1"]

  all_kinds = [
    {
      name         = "iot-policy"
      purpose      = "Keeps a version slot free in IoT policies."
      is_enabled   = var.iot_policy_enabled
      absent_from  = ["af-south-1", "ap-east-2", "ap-northeast-3", "ap-south-2", "ap-southeast-3", "ap-southeast-4", "ap-southeast-6", "ap-southeast-7", "ca-west-1", "eu-central-2", "eusc-de-east-1", "mx-central-1", "sa-west-1"]
      event_source = "iot.amazonaws.com"
      calls = [
        "CreatePolicyVersion",
        "SetDefaultPolicyVersion",
      ]
      variables = {
        AFTERCARE_IOT_POLICY_REPAIR = join(",", var.iot_policy_repair)
        AFTERCARE_IOT_POLICY_IGNORE = join(",", var.iot_policy_ignore)

        AFTERCARE_IOT_POLICY_KEEP_VERSIONS = tostring(var.iot_policy_keep_versions)
      }
      statements = [
        {
          Sid      = "List"
          Effect   = "Allow"
          Action   = ["iot:ListPolicies"]
          Resource = "*"
        },
        {
          Sid      = "Observe"
          Effect   = "Allow"
          Action   = ["iot:GetPolicy", "iot:GetPolicyVersion", "iot:ListPolicyVersions", "iot:ListTagsForResource"]
          Resource = ["arn:${local.partition}:iot:${local.region}:${local.account}:policy/*"]
        },
        {
          Sid      = "Repair"
          Effect   = "Allow"
          Action   = ["iot:DeletePolicyVersion"]
          Resource = ["arn:${local.partition}:iot:${local.region}:${local.account}:policy/*"]
        },
        {
          Sid      = "Undo"
          Effect   = "Allow"
          Action   = ["iot:CreatePolicyVersion"]
          Resource = ["arn:${local.partition}:iot:${local.region}:${local.account}:policy/*"]
        },
      ]
      optional_statements = []
    },
    {
      name         = "ssm-document"
      purpose      = "Makes an SSM document's new version its default."
      is_enabled   = var.ssm_document_enabled
      absent_from  = []
      event_source = "ssm.amazonaws.com"
      calls = [
        "UpdateDocument",
        "UpdateDocumentDefaultVersion",
      ]
      variables = {
        AFTERCARE_SSM_DOCUMENT_REPAIR = join(",", var.ssm_document_repair)
        AFTERCARE_SSM_DOCUMENT_IGNORE = join(",", var.ssm_document_ignore)
      }
      statements = [
        {
          Sid      = "List"
          Effect   = "Allow"
          Action   = ["ssm:ListDocuments"]
          Resource = "*"
        },
        {
          Sid      = "Observe"
          Effect   = "Allow"
          Action   = ["ssm:DescribeDocument"]
          Resource = ["arn:${local.partition}:ssm:${local.region}:${local.account}:document/*"]
        },
        {
          Sid      = "Repair"
          Effect   = "Allow"
          Action   = ["ssm:UpdateDocumentDefaultVersion"]
          Resource = ["arn:${local.partition}:ssm:${local.region}:${local.account}:document/*"]
        },
      ]
      optional_statements = []
    },
    {
      name         = "rest-api"
      purpose      = "Restores a reverted resource policy, and redeploys stages that a change left behind."
      is_enabled   = var.rest_api_enabled
      absent_from  = []
      event_source = "apigateway.amazonaws.com"
      calls = [
        "CreateRestApi",
        "ImportRestApi",
        "PutRestApi",
        "UpdateRestApi",
        "DeleteRestApi",
        "CreateDeployment",
        "CreateStage",
        "UpdateStage",
        "DeleteStage",
        "TagResource",
        "UntagResource",
        "CreateResource",
        "UpdateResource",
        "DeleteResource",
        "CreateModel",
        "UpdateModel",
        "DeleteModel",
        "CreateRequestValidator",
        "UpdateRequestValidator",
        "DeleteRequestValidator",
        "CreateAuthorizer",
        "UpdateAuthorizer",
        "DeleteAuthorizer",
        "PutMethod",
        "UpdateMethod",
        "DeleteMethod",
        "PutMethodResponse",
        "UpdateMethodResponse",
        "DeleteMethodResponse",
        "PutIntegration",
        "UpdateIntegration",
        "DeleteIntegration",
        "PutIntegrationResponse",
        "UpdateIntegrationResponse",
        "DeleteIntegrationResponse",
        "PutGatewayResponse",
        "UpdateGatewayResponse",
        "DeleteGatewayResponse",
      ]
      variables = {
        AFTERCARE_REST_API_REPAIR = join(",", var.rest_api_repair)
        AFTERCARE_REST_API_IGNORE = join(",", var.rest_api_ignore)
      }
      statements = [
        {
          Sid      = "Observe"
          Effect   = "Allow"
          Action   = ["apigateway:GET"]
          Resource = ["arn:${local.partition}:apigateway:${local.region}::/restapis", "arn:${local.partition}:apigateway:${local.region}::/restapis/*"]
        },
        {
          Sid      = "ObserveStacks"
          Effect   = "Allow"
          Action   = ["cloudformation:DescribeStacks", "cloudformation:DescribeStackEvents"]
          Resource = ["arn:${local.partition}:cloudformation:${local.region}:${local.account}:stack/*"]
        },
        {
          Sid      = "Deploy"
          Effect   = "Allow"
          Action   = ["apigateway:POST"]
          Resource = ["arn:${local.partition}:apigateway:${local.region}::/restapis/*/deployments"]
        },
        {
          Sid      = "MoveStage"
          Effect   = "Allow"
          Action   = ["apigateway:PATCH"]
          Resource = ["arn:${local.partition}:apigateway:${local.region}::/restapis/*/stages/*"]
        },
        {
          Sid      = "RestorePolicy"
          Effect   = "Allow"
          Action   = ["apigateway:PATCH", "apigateway:UpdateRestApiPolicy"]
          Resource = ["arn:${local.partition}:apigateway:${local.region}::/restapis/??????????"]
        },
      ]
      optional_statements = []
    },
    {
      name         = "s3-replication"
      purpose      = "Restores S3 replication that a deployment wiped."
      is_enabled   = var.s3_replication_enabled
      absent_from  = []
      event_source = "s3.amazonaws.com"
      calls = [
        "PutBucketReplication",
        "DeleteBucketReplication",
        "CreateBucket",
        "DeleteBucket",
      ]
      variables = {
        AFTERCARE_S3_REPLICATION_REPAIR = join(",", var.s3_replication_repair)
        AFTERCARE_S3_REPLICATION_IGNORE = join(",", var.s3_replication_ignore)

        AFTERCARE_S3_REPLICATION_ROLES = join(",", var.replication_roles)
      }
      statements = [
        {
          Sid      = "List"
          Effect   = "Allow"
          Action   = ["s3:ListAllMyBuckets"]
          Resource = "*"
        },
        {
          Sid      = "Observe"
          Effect   = "Allow"
          Action   = ["s3:GetReplicationConfiguration", "s3:GetBucketTagging"]
          Resource = ["arn:${local.partition}:s3:::*"]

          Condition = { StringEquals = { "s3:ResourceAccount" = local.account } }
        },
      ]
      optional_statements = [for statement in [
        {
          Sid      = "Restore"
          Effect   = "Allow"
          Action   = ["s3:PutReplicationConfiguration"]
          Resource = ["arn:${local.partition}:s3:::*"]

          Condition = { StringEquals = { "s3:ResourceAccount" = local.account } }
        },
        {
          Sid      = "PassRole"
          Effect   = "Allow"
          Action   = ["iam:PassRole"]
          Resource = var.replication_roles

          Condition = { StringEquals = { "iam:PassedToService" = "s3.amazonaws.com" } }
        },
      ] : statement if length(var.replication_roles) > 0]
    },
    {
      name         = "lambda-alias"
      purpose      = "Publishes a function's changes, and moves the aliases that they left behind."
      is_enabled   = var.lambda_alias_enabled
      absent_from  = []
      event_source = "lambda.amazonaws.com"
      calls = [
        "CreateFunction20150331",
        "CreateFunction",
        "DeleteFunction20150331",
        "DeleteFunction",
        "UpdateFunctionCode20150331v2",
        "UpdateFunctionCode",
        "UpdateFunctionConfiguration20150331v2",
        "UpdateFunctionConfiguration",
        "PublishVersion20150331",
        "PublishVersion",
        "CreateAlias20150331",
        "CreateAlias",
        "UpdateAlias20150331",
        "UpdateAlias",
        "DeleteAlias20150331",
        "DeleteAlias",
      ]
      variables = {
        AFTERCARE_LAMBDA_ALIAS_REPAIR = join(",", var.lambda_alias_repair)
        AFTERCARE_LAMBDA_ALIAS_IGNORE = join(",", var.lambda_alias_ignore)
      }
      statements = [
        {
          Sid      = "List"
          Effect   = "Allow"
          Action   = ["lambda:ListFunctions"]
          Resource = "*"
        },
        {
          Sid      = "Observe"
          Effect   = "Allow"
          Action   = ["lambda:ListAliases", "lambda:ListTags", "lambda:GetFunctionConfiguration", "lambda:ListVersionsByFunction", "lambda:ListProvisionedConcurrencyConfigs", "lambda:GetRuntimeManagementConfig"]
          Resource = ["arn:${local.partition}:lambda:${local.region}:${local.account}:function:*"]
        },
        {
          Sid      = "ObserveStacks"
          Effect   = "Allow"
          Action   = ["cloudformation:DescribeStacks", "cloudformation:DescribeStackEvents"]
          Resource = ["arn:${local.partition}:cloudformation:${local.region}:${local.account}:stack/*"]
        },
        {
          Sid      = "Repair"
          Effect   = "Allow"
          Action   = ["lambda:PublishVersion", "lambda:UpdateAlias"]
          Resource = ["arn:${local.partition}:lambda:${local.region}:${local.account}:function:*"]
        },
      ]
      optional_statements = []
    },
    {
      name         = "s3-notification"
      purpose      = "Reports the notifications that a second owner drops from a bucket, and puts them back."
      is_enabled   = var.s3_notification_enabled
      absent_from  = []
      event_source = "s3.amazonaws.com"
      calls = [
        "PutBucketNotification",
        "PutBucketNotificationConfiguration",
        "CreateBucket",
        "DeleteBucket",
      ]
      variables = {
        AFTERCARE_S3_NOTIFICATION_REPAIR = join(",", var.s3_notification_repair)
        AFTERCARE_S3_NOTIFICATION_IGNORE = join(",", var.s3_notification_ignore)
      }
      statements = [
        {
          Sid      = "List"
          Effect   = "Allow"
          Action   = ["s3:ListAllMyBuckets"]
          Resource = "*"
        },
        {
          Sid      = "Observe"
          Effect   = "Allow"
          Action   = ["s3:GetBucketNotification", "s3:GetBucketTagging"]
          Resource = ["arn:${local.partition}:s3:::*"]

          Condition = { StringEquals = { "s3:ResourceAccount" = local.account } }
        },
        {
          Sid      = "Restore"
          Effect   = "Allow"
          Action   = ["s3:PutBucketNotification"]
          Resource = ["arn:${local.partition}:s3:::*"]

          Condition = { StringEquals = { "s3:ResourceAccount" = local.account } }
        },
      ]
      optional_statements = []
    },
  ]
}
