variable "name" { type = string }
variable "tags" { default = { aftercare = "repair" } }
variable "routes" {
  description = "The backend of each path"
  type        = map(string)
}

resource "aws_api_gateway_rest_api" "this" {
  name = var.name
  body = jsonencode({
    openapi = "3.0.1"
    info    = { title = var.name, version = "1" }
    paths = { for path, uri in var.routes : path => {
      get = {
        responses                       = { 200 = { description = "OK" } }
        x-amazon-apigateway-integration = { type = "http_proxy", httpMethod = "GET", uri = uri }
      }
    } }
  })
}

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
  tags          = var.tags
}
