data "aws_caller_identity" "current" {}

data "aws_partition" "current" {}

data "aws_region" "current" {}

locals {
  account   = data.aws_caller_identity.current.account_id
  partition = data.aws_partition.current.partition
  region    = data.aws_region.current.region

  # ARNs and URLs are spelt out, not taken from the resources, so that a plan shows policies and settings whole.
  arn = {
    for service in ["cloudtrail", "cloudwatch", "dynamodb", "events", "logs", "sns", "sqs"] :
    service => "arn:${local.partition}:${service}:${local.region}:${local.account}"
  }

  kinds = {
    for kind in local.all_kinds : kind.name => kind
    if kind.is_enabled && !contains(kind.absent_from, local.region)
  }
  # Each kind's function, queue and rule have this name.
  names = { for kind in keys(local.kinds) : kind => "aftercare-${kind}" }
}

resource "aws_dynamodb_table" "ledger" {
  count = var.existing_table ? 0 : 1

  name         = var.table_name
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "pk"
  range_key    = "sk"

  # It holds the only copy of what the functions deleted.
  deletion_protection_enabled = true

  attribute {
    name = "pk"
    type = "S"
  }

  attribute {
    name = "sk"
    type = "S"
  }

  ttl {
    attribute_name = "expires_at"
    enabled        = true
  }

  point_in_time_recovery {
    enabled = true
  }

  server_side_encryption {
    enabled     = var.kms_key_arn != null
    kms_key_arn = var.kms_key_arn
  }
}
