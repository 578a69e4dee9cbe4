variable "name" { type = string }
variable "revision" { type = number }

resource "aws_iot_policy" "this" {
  name = var.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = "iot:Publish"
      Resource = "arn:aws:iot:*:*:topic/revision-${var.revision}"
    }]
  })
}
