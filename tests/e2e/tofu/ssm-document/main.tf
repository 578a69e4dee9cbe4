variable "name" { type = string }
variable "revision" { type = number }

resource "aws_ssm_document" "this" {
  name          = var.name
  document_type = "Command"
  tags          = { aftercare = "repair" }
  content = jsonencode({
    schemaVersion = "2.2"
    mainSteps = [{
      action = "aws:runShellScript"
      name   = "run"
      inputs = { runCommand = ["echo revision-${var.revision}"] }
    }]
  })
}
