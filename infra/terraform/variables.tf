# Each kind's own variables are in kinds.tf.

variable "code_directory" {
  description = "The folder that holds aftercare-KIND.zip, such as a release archive's functions/. Set this or code_bucket."
  type        = string
  default     = null

  validation {
    condition     = (var.code_directory == null) != (var.code_bucket == null)
    error_message = "Set either code_directory or code_bucket."
  }
}

variable "code_bucket" {
  description = "The bucket, in this region, that holds the function zips. {region} in it stands for the region."
  type        = string
  default     = null

  validation {
    condition     = var.code_bucket == null || can(regex("^[a-z0-9.-]*(\\{region\\})?[a-z0-9.-]*$", var.code_bucket))
    error_message = "Give a bucket's name, with {region} in it at most once."
  }
}

variable "code_prefix" {
  description = "What precedes aftercare-KIND.zip in each key. Change it to deploy new code."
  type        = string
  default     = ""
  nullable    = false
}

variable "architecture" {
  description = "The processor that the zips were built for."
  type        = string
  default     = "x86_64"
  nullable    = false

  validation {
    condition     = contains(["x86_64", "arm64"], var.architecture)
    error_message = "Give x86_64 or arm64."
  }
}

variable "table_name" {
  description = "The ledger's table. The CLI looks for aftercare unless AFTERCARE_TABLE is set."
  type        = string
  default     = "aftercare"
  nullable    = false

  validation {
    condition     = can(regex("^[a-zA-Z0-9_.-]{3,255}$", var.table_name))
    error_message = "Give 3 to 255 letters, digits, dots, hyphens or underscores."
  }
}

variable "existing_table" {
  description = "Use the table that an earlier install left, instead of making one."
  type        = bool
  default     = false
  nullable    = false
}

variable "dry_run" {
  description = "While true, the functions report what they would repair and change nothing."
  type        = bool
  default     = true
  nullable    = false
}

variable "settle_seconds" {
  description = "How long a resource must be quiet before a repair."
  type        = number
  default     = 60
  nullable    = false

  validation {
    condition     = var.settle_seconds >= 0 && var.settle_seconds <= 1800 && var.settle_seconds % 1 == 0
    error_message = "Give a whole number from 0 to 1800."
  }
}

variable "sweep_schedule" {
  description = "How often every resource is checked, in case an event was lost."
  type        = string
  default     = "rate(1 hour)"
  nullable    = false

  validation {
    condition     = can(regex("^(rate|cron)\\(.+\\)$", var.sweep_schedule))
    error_message = "Give rate(...) or cron(...)."
  }
}

variable "missed_sweep_hours" {
  description = "Alarm after this many hours with no finished sweep. Keep it above the schedule's interval."
  type        = number
  default     = 3
  nullable    = false

  validation {
    condition     = contains(range(1, 169), var.missed_sweep_hours)
    error_message = "Give a whole number from 1 to 168."
  }
}

variable "monitoring" {
  description = "Lean has no dashboard, and alarms only for dead letters and a stopped sweep."
  type        = string
  default     = "full"
  nullable    = false

  validation {
    condition     = contains(["full", "lean"], var.monitoring)
    error_message = "Give full or lean."
  }
}

variable "event_bus_name" {
  description = "The existing bus, in this account and region, where outcomes are published."
  type        = string
  default     = "default"
  nullable    = false

  validation {
    condition     = can(regex("^[a-zA-Z0-9_.-]{1,256}$", var.event_bus_name))
    error_message = "Give a bus's name, not its ARN."
  }
}

variable "notification_email" {
  description = "An address to subscribe to the topic."
  type        = string
  default     = null

  validation {
    condition     = var.notification_email == null || can(regex("^[^@ ]+@[^@ ]+$", var.notification_email))
    error_message = "Give one email address."
  }
}

variable "notify_on" {
  description = "The least severity that reaches the topic. A finding that was sent is sent again when it closes."
  type        = string
  default     = "warning"
  nullable    = false

  validation {
    condition     = contains(["info", "warning", "critical"], var.notify_on)
    error_message = "Give info, warning or critical."
  }
}

variable "notification_format" {
  description = "Lines of text, or the JSON that AWS's chat integration shows in Slack and Teams."
  type        = string
  default     = "text"
  nullable    = false

  validation {
    condition     = contains(["text", "chat"], var.notification_format)
    error_message = "Give text or chat."
  }
}

variable "hub_bus_arn" {
  description = "A bus that also gets every outcome and alarm, such as the one that hub.yaml makes."
  type        = string
  default     = null

  validation {
    condition     = var.hub_bus_arn == null || can(regex("^arn:[a-z-]+:events:[a-z0-9-]+:[0-9]{12}:event-bus/[a-zA-Z0-9_.-]+$", var.hub_bus_arn))
    error_message = "Give an event bus's ARN."
  }
}

variable "log_retention_days" {
  description = "How long the functions' logs, and the optional trail's, are kept."
  type        = number
  default     = 90
  nullable    = false

  validation {
    condition     = contains([1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653], var.log_retention_days)
    error_message = "Give a number of days that CloudWatch Logs takes, such as 30, 90 or 365."
  }
}

variable "permissions_boundary" {
  description = "A permissions boundary for the roles."
  type        = string
  default     = null

  validation {
    condition     = var.permissions_boundary == null || can(regex("^arn:[a-z-]+:iam::[a-z0-9]+:policy/.+$", var.permissions_boundary))
    error_message = "Give a managed policy's ARN."
  }
}

variable "kms_key_arn" {
  description = "Your key for the table, queues, topic, logs and trail. Its policy must admit those services."
  type        = string
  default     = null

  validation {
    condition     = var.kms_key_arn == null || can(regex("^arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/.+$", var.kms_key_arn))
    error_message = "Give a key's ARN, not an alias."
  }
}

variable "create_trail" {
  description = "Make a trail of this region's write calls. With no trail at all, no event arrives."
  type        = bool
  default     = false
  nullable    = false
}

variable "allow_recursive_loop" {
  description = "Whether the functions get Lambda's setting RecursiveLoop. Auto leaves it out in the regions known to lack it."
  type        = string
  default     = "auto"
  nullable    = false

  validation {
    condition     = contains(["auto", "true", "false"], var.allow_recursive_loop)
    error_message = "Give auto, true or false."
  }
}
