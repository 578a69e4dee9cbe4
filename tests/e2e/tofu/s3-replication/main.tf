variable "name" { type = string }
variable "role" { type = string }
variable "destination" {
  description = "The ARN of a versioned bucket"
  type        = string
}

# In provider 3.x this owns the bucket's replication too, and it declares none.
resource "aws_s3_bucket" "this" {
  bucket = var.name
  tags   = { aftercare = "repair" }

  versioning {
    enabled = true
  }
}

resource "aws_s3_bucket_replication_configuration" "this" {
  bucket = aws_s3_bucket.this.id
  role   = var.role

  rule {
    id       = "invoices"
    priority = 7
    status   = "Enabled"

    filter {
      prefix = "invoices/"
    }
    delete_marker_replication {
      status = "Enabled"
    }
    destination {
      bucket        = var.destination
      storage_class = "STANDARD_IA"
    }
  }
}
