# Alarms, and the dashboard.

locals {
  is_full = var.monitoring == "full"

  any_at_all   = { statistic = "Maximum", period = 300, periods = 1, comparison = "GreaterThanThreshold", threshold = 0, missing = "notBreaching" }
  missed_sweep = { statistic = "Sum", period = 3600, periods = var.missed_sweep_hours, comparison = "LessThanThreshold", threshold = 1, missing = "breaching" }

  alarms = merge(
    { for name in local.names : "${name}-dead-letters" => merge(local.any_at_all, {
      description = "A message failed five times. Run aftercare doctor."
      namespace   = "AWS/SQS"
      metric      = "ApproximateNumberOfMessagesVisible"
      dimensions  = { QueueName = "${name}-dead-letters" }
      missing     = "ignore"
    }) },
    { for name in local.names : "${name}-errors" => merge(local.any_at_all, {
      description = "An invocation failed. Read the log group /aws/lambda/${name}."
      namespace   = "AWS/Lambda"
      metric      = "Errors"
      dimensions  = { FunctionName = name }
      statistic   = "Sum"
    }) if local.is_full },
    { for name in local.names : "${name}-queue-age" => merge(local.any_at_all, {
      description = "A message has waited for over 30 minutes. Run aftercare doctor."
      namespace   = "AWS/SQS"
      metric      = "ApproximateAgeOfOldestMessage"
      dimensions  = { QueueName = name }
      threshold   = 1800 # above the longest delay plus one retry
    }) if local.is_full },
    { for kind, name in local.names : "${name}-missed-sweep" => merge(local.missed_sweep, {
      description = "No sweep has finished lately. Run aftercare doctor."
      namespace   = "Aftercare"
      metric      = "Sweeps"
      dimensions  = { kind = kind }
    }) if local.is_full },
    { for name in ["aftercare"] : "${name}-missed-sweep" => merge(local.missed_sweep, {
      description = "Some kind has finished no sweep lately. Run aftercare doctor."
      namespace   = "Aftercare"
      metric      = "SweepRounds"
      dimensions  = null
    }) if !local.is_full },
  )

  # Searches find every kind.
  graphs = [
    ["Outcomes", "{Aftercare,kind,status} MetricName=\"Outcomes\" NOT status=\"healthy\"", "Sum"],
    ["Finished sweeps", "{Aftercare,kind} MetricName=\"Sweeps\"", "Sum"],
    ["Function errors", "{AWS/Lambda,FunctionName} MetricName=\"Errors\" aftercare", "Sum"],
    ["Longest invocation", "{AWS/Lambda,FunctionName} MetricName=\"Duration\" aftercare", "Maximum"],
    ["Messages waiting, and dead letters", "{AWS/SQS,QueueName} MetricName=\"ApproximateNumberOfMessagesVisible\" aftercare", "Maximum"],
    ["Age of the oldest message", "{AWS/SQS,QueueName} MetricName=\"ApproximateAgeOfOldestMessage\" aftercare", "Maximum"],
  ]
}

resource "aws_cloudwatch_metric_alarm" "all" {
  for_each = local.alarms

  alarm_name          = each.key
  alarm_description   = each.value.description
  namespace           = each.value.namespace
  metric_name         = each.value.metric
  dimensions          = each.value.dimensions
  statistic           = each.value.statistic
  period              = each.value.period
  evaluation_periods  = each.value.periods
  comparison_operator = each.value.comparison
  threshold           = each.value.threshold
  treat_missing_data  = each.value.missing
  alarm_actions       = [aws_sns_topic_policy.main.arn]
}

resource "aws_cloudwatch_dashboard" "main" {
  count = local.is_full ? 1 : 0

  dashboard_name = "aftercare-${local.region}" # dashboards are global
  dashboard_body = jsonencode({
    start = "-P1D"
    widgets = [for graph in local.graphs : {
      type   = "metric"
      width  = 12
      height = 6
      properties = {
        title   = graph[0]
        region  = local.region
        metrics = [[{ id = "e1", expression = "SEARCH('${graph[1]}', '${graph[2]}', 300)" }]]
      }
    }]
  })
}
