# The way from an outcome to a person, and to a hub.

locals {
  topic_arn  = "${local.arn.sns}:${aws_sns_topic.main.name}"
  severities = ["info", "warning", "critical"]
  outcomes   = { account = [local.account], source = ["aftercare"], detail-type = ["Aftercare Outcome"] }

  # A transformer escapes nothing, and one quote would lose the message.
  # The fields of "notice" are never null and need no escaping.
  messages = {
    text = {
      paths = tomap({
        headline = "$.detail.notice.headline"
        summary  = "$.detail.notice.summary"
        origin   = "$.detail.notice.origin"
        next     = "$.detail.notice.next"
        id       = "$.detail.id"
        account  = "$.detail.account"
        region   = "$.detail.region"
      })
      template = <<-TEXT
        "<headline>"
        "<summary>"
        "<origin>"
        "Next: <next>"
        "Outcome <id> in account <account>, <region>."
      TEXT
    }
    chat = {
      paths = tomap({
        title   = "$.detail.notice.chat.title"
        summary = "$.detail.notice.chat.summary"
        origin  = "$.detail.notice.chat.origin"
        next    = "$.detail.notice.chat.next"
        account = "$.detail.account"
        region  = "$.detail.region"
      })
      template = <<-JSON
        {"version": "1.0", "source": "custom", "content": {"textType": "client-markdown",
          "title": "<title> in account <account>, <region>",
          "description": "<summary> <origin>", "nextSteps": ["<next>"]}}
      JSON
    }
  }

  hub_rules = var.hub_bus_arn == null ? {} : {
    aftercare-hub = {
      description = "Sends every outcome to the hub."
      bus         = var.event_bus_name
      pattern     = jsonencode(local.outcomes)
    }
    aftercare-hub-alarms = {
      description = "Sends this stack's alarms to the hub."
      bus         = "default"
      pattern = jsonencode({
        account     = [local.account]
        source      = ["aws.cloudwatch"]
        detail-type = ["CloudWatch Alarm State Change"]
        detail      = { alarmName = [{ prefix = "aftercare-" }], state = { value = ["ALARM"] } }
      })
    }
  }
}

resource "aws_sns_topic" "main" {
  name         = "aftercare"
  display_name = "Aftercare"

  # Never alias/aws/sns, under which neither alarms nor rules can publish.
  kms_master_key_id = var.kms_key_arn
}

resource "aws_sns_topic_policy" "main" {
  arn = local.topic_arn
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      # EventBridge supports no condition in a topic's policy.
      {
        Sid       = "Outcomes"
        Effect    = "Allow"
        Principal = { Service = "events.amazonaws.com" }
        Action    = "sns:Publish"
        Resource  = local.topic_arn
      },
      {
        Sid       = "Alarms"
        Effect    = "Allow"
        Principal = { Service = "cloudwatch.amazonaws.com" }
        Action    = "sns:Publish"
        Resource  = local.topic_arn
        Condition = { ArnLike = { "aws:SourceArn" = "${local.arn.cloudwatch}:alarm:aftercare-*" } }
      },
    ]
  })
}

resource "aws_sns_topic_subscription" "email" {
  count = var.notification_email == null ? 0 : 1

  topic_arn = local.topic_arn
  protocol  = "email"
  endpoint  = var.notification_email
}

resource "aws_cloudwatch_event_rule" "notify" {
  name           = "aftercare-notify"
  description    = "Tells a person of the outcomes that need one."
  state          = "ENABLED"
  event_bus_name = var.event_bus_name
  event_pattern = jsonencode(merge(local.outcomes, {
    detail = { notice = { level = slice(local.severities, index(local.severities, var.notify_on), 3) } }
  }))
}

resource "aws_cloudwatch_event_target" "notify" {
  rule           = aws_cloudwatch_event_rule.notify.name
  event_bus_name = var.event_bus_name
  target_id      = "topic"
  arn            = aws_sns_topic_policy.main.arn

  input_transformer {
    input_paths    = local.messages[var.notification_format].paths
    input_template = chomp(local.messages[var.notification_format].template)
  }
}

resource "aws_iam_role" "hub" {
  count = var.hub_bus_arn == null ? 0 : 1

  name                 = "aftercare-hub-${local.region}"
  permissions_boundary = var.permissions_boundary
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = "events.amazonaws.com" }, Action = "sts:AssumeRole" }]
  })
}

resource "aws_iam_role_policy" "hub" {
  count = length(aws_iam_role.hub)

  name = "hub"
  role = aws_iam_role.hub[0].name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "events:PutEvents", Resource = var.hub_bus_arn }]
  })
}

resource "aws_cloudwatch_event_rule" "hub" {
  for_each = local.hub_rules

  name           = each.key
  description    = each.value.description
  state          = "ENABLED"
  event_bus_name = each.value.bus
  event_pattern  = each.value.pattern
}

resource "aws_cloudwatch_event_target" "hub" {
  for_each = aws_cloudwatch_event_rule.hub

  rule           = each.value.name
  event_bus_name = each.value.event_bus_name
  target_id      = "hub"
  arn            = var.hub_bus_arn
  role_arn       = aws_iam_role.hub[0].arn
}
