# The optional trail.

locals {
  trail_bucket = "aftercare-trail-${local.account}-${local.region}"
  from_trail   = { "aws:SourceArn" = "${local.arn.cloudtrail}:trail/aftercare" }
}

resource "aws_s3_bucket" "trail" {
  count = var.create_trail ? 1 : 0

  bucket = local.trail_bucket
}

resource "aws_s3_bucket_public_access_block" "trail" {
  count = length(aws_s3_bucket.trail)

  bucket                  = aws_s3_bucket.trail[0].bucket
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_s3_bucket_lifecycle_configuration" "trail" {
  count = length(aws_s3_bucket.trail)

  bucket = aws_s3_bucket.trail[0].bucket

  rule {
    id     = "expire"
    status = "Enabled"

    filter {}

    expiration {
      days = var.log_retention_days
    }
  }
}

resource "aws_s3_bucket_policy" "trail" {
  count = length(aws_s3_bucket.trail)

  bucket = aws_s3_bucket_public_access_block.trail[0].bucket
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect    = "Allow"
        Principal = { Service = "cloudtrail.amazonaws.com" }
        Action    = "s3:GetBucketAcl"
        Resource  = "arn:${local.partition}:s3:::${local.trail_bucket}"
        Condition = { StringEquals = local.from_trail }
      },
      {
        Effect    = "Allow"
        Principal = { Service = "cloudtrail.amazonaws.com" }
        Action    = "s3:PutObject"
        Resource  = "arn:${local.partition}:s3:::${local.trail_bucket}/AWSLogs/${local.account}/*"
        Condition = { StringEquals = merge(local.from_trail, { "s3:x-amz-acl" = "bucket-owner-full-control" }) }
      },
      {
        Effect    = "Deny"
        Principal = "*"
        Action    = "s3:*"
        Resource  = formatlist("arn:${local.partition}:s3:::${local.trail_bucket}%s", ["", "/*"])
        Condition = { Bool = { "aws:SecureTransport" = "false" } }
      },
    ]
  })
}

resource "aws_cloudtrail" "main" {
  count = length(aws_s3_bucket.trail)

  name                          = "aftercare"
  s3_bucket_name                = aws_s3_bucket_policy.trail[0].bucket
  include_global_service_events = false
  enable_log_file_validation    = true
  kms_key_id                    = var.kms_key_arn

  event_selector {
    read_write_type           = "WriteOnly"
    include_management_events = true
  }
}
