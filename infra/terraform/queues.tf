# The way from an event, or the schedule, to each kind's function.

resource "aws_sqs_queue" "dead_letters" {
  for_each = local.names

  name                      = "${each.value}-dead-letters"
  message_retention_seconds = 1209600
  sqs_managed_sse_enabled   = var.kms_key_arn == null ? true : null
  kms_master_key_id         = var.kms_key_arn
}

resource "aws_sqs_queue" "work" {
  for_each = local.names

  name                       = each.value
  message_retention_seconds  = 345600
  visibility_timeout_seconds = 180
  sqs_managed_sse_enabled    = var.kms_key_arn == null ? true : null
  kms_master_key_id          = var.kms_key_arn

  redrive_policy = jsonencode({
    deadLetterTargetArn = "${local.arn.sqs}:${aws_sqs_queue.dead_letters[each.key].name}"
    maxReceiveCount     = 5
  })
}

resource "aws_sqs_queue_policy" "work" {
  for_each = local.names

  queue_url = aws_sqs_queue.work[each.key].url
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect    = "Allow"
        Principal = { Service = "events.amazonaws.com" }
        Action    = "sqs:SendMessage"
        Resource  = "${local.arn.sqs}:${each.value}"
        Condition = {
          ArnEquals = { "aws:SourceArn" = formatlist("${local.arn.events}:rule/${each.value}%s", ["", "-sweep"]) }
        }
      },
      # Whoever can send here can use the role, and without this any identity policy could allow it.
      {
        Effect    = "Deny"
        Principal = "*"
        Action    = "sqs:SendMessage"
        Resource  = "${local.arn.sqs}:${each.value}"
        Condition = {
          ArnNotEquals = {
            "aws:PrincipalArn" = "arn:${local.partition}:iam::${local.account}:role/${aws_iam_role.function[each.key].name}"
            "aws:SourceArn"    = formatlist("${local.arn.events}:rule/${each.value}%s", ["", "-sweep"])
          }
          StringNotEquals = { "aws:CalledViaLast" = "sqs.amazonaws.com" } # a redrive of dead letters
        }
      },
    ]
  })
}

resource "aws_cloudwatch_event_rule" "calls" {
  for_each = local.kinds

  name        = local.names[each.key]
  description = "The calls that ${local.names[each.key]} watches, failed ones included."
  state       = "ENABLED"
  event_pattern = jsonencode({
    account     = [local.account]
    source      = ["aws.${split(".", each.value.event_source)[0]}"]
    detail-type = ["AWS API Call via CloudTrail"]
    detail      = { eventSource = [each.value.event_source], eventName = each.value.calls }
  })
}

resource "aws_cloudwatch_event_target" "calls" {
  for_each = local.names

  rule      = aws_cloudwatch_event_rule.calls[each.key].name
  target_id = "queue"
  arn       = "${local.arn.sqs}:${each.value}"

  depends_on = [aws_sqs_queue_policy.work]
}

resource "aws_cloudwatch_event_rule" "sweep" {
  for_each = local.names

  name                = "${each.value}-sweep"
  description         = "Has ${each.value} check every resource."
  state               = "ENABLED"
  schedule_expression = var.sweep_schedule

  # A rate counts from the rule's creation, so its first turn should find the rest in place.
  depends_on = [aws_sqs_queue_policy.work, aws_lambda_event_source_mapping.work]
}

resource "aws_cloudwatch_event_target" "sweep" {
  for_each = local.names

  rule      = aws_cloudwatch_event_rule.sweep[each.key].name
  target_id = "queue"
  arn       = "${local.arn.sqs}:${each.value}"
  input     = jsonencode({ action = "sweep" })

  depends_on = [aws_sqs_queue_policy.work]
}

resource "aws_lambda_event_source_mapping" "work" {
  for_each = local.names

  event_source_arn        = "${local.arn.sqs}:${aws_sqs_queue.work[each.key].name}"
  function_name           = aws_lambda_function.kind[each.key].function_name
  batch_size              = 10
  function_response_types = ["ReportBatchItemFailures"]

  # Not reserved concurrency, which fails where the account's quota is 10.
  scaling_config {
    maximum_concurrency = 2
  }
}
