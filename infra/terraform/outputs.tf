output "table" {
  description = "The ledger's table, for AFTERCARE_TABLE."
  value       = var.table_name
}

output "topic" {
  description = "The topic's ARN. Subscribe to it for alarms, and for outcomes that need a person."
  value       = aws_sns_topic.main.arn
}

output "kinds" {
  description = "The kinds that are installed here."
  value       = keys(local.kinds)
}

output "dashboard" {
  description = "The CloudWatch dashboard, or null with lean monitoring."
  value       = one(aws_cloudwatch_dashboard.main[*].dashboard_name)
}
