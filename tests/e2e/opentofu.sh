# shellcheck shell=bash
# Sourced by tests/e2e/run: keeps OpenTofu and the AWS provider in the user's cache folder,
# where harness/tofu.py looks for them.

install_opentofu() {
  install_conda_package opentofu 1.11.5 || return
  # A provider that still fails at an IoT policy's sixth version.
  install_conda_package terraform-provider-aws 4.48.0 || return
  # One whose bucket resource still deletes the replication that another resource wrote.
  install_conda_package terraform-provider-aws 3.74.1
}

# Installs one conda-forge package into a folder of its own, unless it is already there.
install_conda_package() {
  local name=$1 version=$2 folder
  folder=${XDG_CACHE_HOME:-$HOME/.cache}/aftercare/conda/$name-$version
  [[ -e $folder/installed ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "error: these tests need micromamba on the PATH, to install $name $version." >&2
    echo "Get it with 'brew install micromamba', or see" \
      "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
    return 1
  fi
  echo "Installing $name $version into $folder" >&2
  rm -rf "$folder" # what an interrupted install left
  # Without --no-deps a provider would bring Terraform along.
  micromamba create --yes --quiet --no-deps --prefix "$folder" \
    --override-channels --channel conda-forge "$name==$version" >&2 || return
  touch "$folder/installed"
}
