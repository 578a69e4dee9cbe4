# shellcheck shell=bash
# Sourced by tests/e2e/run: keeps OpenTofu and the AWS provider in the user's cache folder,
# where harness/tofu.py looks for them.

install_opentofu() {
  install_conda_package opentofu 1.11.5 || return
  # A provider that still fails at an IoT policy's sixth version.
  install_conda_package terraform-provider-aws 4.48.0 || return
  # One whose bucket resource still deletes the replication that another resource wrote.
  install_conda_package terraform-provider-aws 3.74.1 || return
  # For the Terraform module.
  install_conda_package terraform-provider-aws 6.46.0
}
