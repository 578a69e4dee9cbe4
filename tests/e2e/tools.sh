# shellcheck shell=bash
# Sourced by the test scripts: keeps builds and tools in the user's cache folder.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/aftercare
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cache/target}
export PATH=$cache/venv/bin:$PATH

# Installs a requirements file, unless that very file is already installed.
# A second argument names another virtual environment than the one on the PATH.
install_python_tools() {
  local requirements=$1 venv=$cache/${2:-venv} stamp
  stamp=$venv/installed-${requirements//\//-}
  if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "error: these tests need Python 3.11 or later as python3" >&2
    return 1
  fi
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  cmp -s "$requirements" "$stamp" && return
  echo "Installing $requirements into $venv" >&2
  "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements"
  cp "$requirements" "$stamp"
}

# Installs one conda-forge package into a folder of its own, unless it is already there.
install_conda_package() {
  local name=$1 version=$2 folder
  folder=$cache/conda/$name-$version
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

install_jq() {
  PATH=$cache/conda/jq/bin:$PATH
  [[ -x $cache/conda/jq/bin/jq ]] || micromamba create --yes --quiet --prefix "$cache/conda/jq" \
    --override-channels --channel conda-forge jq==1.8.2
}

# conda-forge has no build of it.
install_qemu() {
  command -v qemu-x86_64 >/dev/null && return
  if ((EUID != 0)); then
    echo "error: these tests need qemu-x86_64. Install the package qemu-user." >&2
    return 1
  fi
  apt-get update --quiet >&2
  DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends qemu-user >&2
}

# Builds the functions' zips, and the CLI as the release archive has it.
build_release() {
  local folder programs=(--bin aftercare)
  for folder in functions/*/; do programs+=(--bin "aftercare-$(basename "$folder")"); done
  cargo lambda build --release --workspace --locked --output-format zip "${programs[@]}"
}
