# shellcheck shell=bash
# Sourced by tests/e2e/run and .ci/run: keeps builds and Python tools in the user's cache folder.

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
