# Each kind's function, with its logs and its role.

locals {
  zips = { for kind, name in local.names : kind => "${var.code_directory}/${name}.zip" if var.code_directory != null }

  allows_loop = var.allow_recursive_loop == "auto" ? !contains(local.without_loop_detection, local.region) : var.allow_recursive_loop == "true"
}

resource "aws_cloudwatch_log_group" "function" {
  for_each = local.names

  name              = "/aws/lambda/${each.value}"
  retention_in_days = var.log_retention_days
  kms_key_id        = var.kms_key_arn
}

resource "aws_lambda_function" "kind" {
  for_each = local.kinds

  function_name = local.names[each.key]
  description   = each.value.purpose
  runtime       = "provided.al2023"
  handler       = "bootstrap"
  architectures = [var.architecture]
  memory_size   = 512
  timeout       = 120
  role          = aws_iam_role.function[each.key].arn

  filename         = lookup(local.zips, each.key, null)
  source_code_hash = var.code_directory == null ? null : filebase64sha256(local.zips[each.key])
  s3_bucket        = var.code_bucket == null ? null : replace(var.code_bucket, "{region}", local.region)
  s3_key           = var.code_bucket == null ? null : "${var.code_prefix}${local.names[each.key]}.zip"

  environment {
    variables = merge(each.value.variables, {
      AFTERCARE_TABLE              = var.table_name
      AFTERCARE_QUEUE_URL          = "https://sqs.${local.region}.${data.aws_partition.current.dns_suffix}/${local.account}/${aws_sqs_queue.work[each.key].name}"
      AFTERCARE_EVENT_BUS          = var.event_bus_name
      AFTERCARE_DRY_RUN            = tostring(var.dry_run)
      AFTERCARE_SETTLE_SECONDS     = tostring(var.settle_seconds)
      AFTERCARE_MISSED_SWEEP_HOURS = tostring(var.missed_sweep_hours)
      AFTERCARE_KINDS              = join(",", keys(local.kinds))
      AFTERCARE_MONITORING         = var.monitoring
      AFTERCARE_INSTALLED_BY       = "terraform"
    })
  }

  depends_on = [aws_cloudwatch_log_group.function, aws_dynamodb_table.ledger, aws_iam_role_policy.function]

  lifecycle {
    # Lambda accepts code for the wrong processor, then fails every invocation.
    precondition {
      condition     = try(trimspace(file("${var.code_directory}/architecture")), var.architecture) == var.architecture
      error_message = "The zips are built for another processor. Set architecture to what the file of that name in code_directory says."
    }
  }
}

# A function waits by sending itself delayed messages.
resource "aws_lambda_function_recursion_config" "kind" {
  for_each = local.allows_loop ? local.names : {}

  function_name  = aws_lambda_function.kind[each.key].function_name
  recursive_loop = "Allow"
}

resource "aws_iam_role" "function" {
  for_each = local.names

  name                 = "${each.value}-${local.region}" # roles are global
  permissions_boundary = var.permissions_boundary
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = "lambda.amazonaws.com" }, Action = "sts:AssumeRole" }]
  })
}

resource "aws_iam_role_policy" "function" {
  for_each = local.names

  name = each.value
  role = aws_iam_role.function[each.key].name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat(
      [
        {
          Sid      = "Logs"
          Effect   = "Allow"
          Action   = ["logs:CreateLogStream", "logs:PutLogEvents"]
          Resource = "${local.arn.logs}:log-group:/aws/lambda/${each.value}:*"
        },
        {
          Sid      = "Mapping"
          Effect   = "Allow"
          Action   = ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
          Resource = "${local.arn.sqs}:${each.value}"
        },
        {
          Sid      = "Resume"
          Effect   = "Allow"
          Action   = ["sqs:SendMessage"]
          Resource = "${local.arn.sqs}:${each.value}"
        },
        {
          Sid      = "Ledger"
          Effect   = "Allow"
          Action   = ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"]
          Resource = "${local.arn.dynamodb}:table/${var.table_name}"
        },
        {
          Sid       = "Outcomes"
          Effect    = "Allow"
          Action    = ["events:PutEvents"]
          Resource  = "${local.arn.events}:event-bus/${var.event_bus_name}"
          Condition = { "ForAllValues:StringEquals" = { "events:source" = "aftercare" } }
        },
      ],
      local.kinds[each.key].statements,
      local.kinds[each.key].optional_statements,
      [for key in var.kms_key_arn[*] : {
        Sid       = "Key"
        Effect    = "Allow"
        Action    = ["kms:Decrypt", "kms:GenerateDataKey"]
        Resource  = key
        Condition = { StringLike = { "kms:ViaService" = ["sqs.*", "dynamodb.*"] } }
      }],
    )
  })
}
