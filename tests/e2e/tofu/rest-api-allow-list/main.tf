variable "name" { type = string }
variable "allowed" {
  description = "The address range that may call the API"
  type        = string
}

resource "aws_api_gateway_rest_api" "this" {
  name = var.name
  tags = { aftercare = "repair" }
  body = jsonencode({
    openapi = "3.0.1"
    info    = { title = var.name, version = "1" }
    paths = { "/orders" = { get = {
      responses                       = { 200 = { description = "OK" } }
      x-amazon-apigateway-integration = { type = "http_proxy", httpMethod = "GET", uri = "https://orders.example.com" }
    } } }
    x-amazon-apigateway-policy = {
      Version = "2012-10-17"
      Statement = [{
        Effect    = "Allow"
        Principal = "*"
        Action    = "execute-api:Invoke"
        Resource  = "execute-api:/*"
        Condition = { IpAddress = { "aws:SourceIp" = [var.allowed] } }
      }]
    }
  })
}

# The triggers do not help: they deploy the policy that the provider has just put back.
resource "aws_api_gateway_deployment" "this" {
  rest_api_id = aws_api_gateway_rest_api.this.id
  triggers    = { body = sha1(aws_api_gateway_rest_api.this.body) }

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_api_gateway_stage" "prod" {
  rest_api_id   = aws_api_gateway_rest_api.this.id
  deployment_id = aws_api_gateway_deployment.this.id
  stage_name    = "prod"
  tags          = { aftercare = "repair" }
}
