# Installs Aftercare as a dry run, in the provider's account and region.

terraform {
  required_version = ">= 1.9"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }
  }
}

variable "code_directory" {
  description = "The folder with the zips. In a release archive, it is this one."
  type        = string
  default     = "../../functions"
}

variable "dry_run" {
  description = "Set it to false once `aftercare status` shows only what you want repaired."
  type        = bool
  default     = true
}

module "aftercare" {
  source = "./.."

  code_directory    = var.code_directory
  dry_run           = var.dry_run
  monitoring        = "lean"
  rest_api_repair   = ["*/staging"]
  replication_roles = ["arn:aws:iam::*:role/replication-*"]
}

output "topic" {
  description = "Subscribe to it."
  value       = module.aftercare.topic
}
