# shellcheck shell=bash
# Set-up shared by the scripts. Sourcing it moves to the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installs whatever is missing of the Debian packages that the given files list.
# Elsewhere than on Debian and Ubuntu the user installs them, and CMake names what it lacks.
install_debian_packages() {
  command -v dpkg-query >/dev/null || return 0
  local package missing=() as_root=()
  while read -r package; do
    [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == *ii* ]] || missing+=("$package")
  done < <(grep -hv -e '^#' -e '^$' "$@" | sort -u)
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Puts build/venv first on PATH, holding the Python packages that the given files list.
use_python_packages() {
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
  export PATH="$PWD/build/venv/bin:$PATH"
  pip install --quiet --disable-pip-version-check "${@/#/--requirement=}" >&2
}

prepare_tests() {
  install_debian_packages scripts/packages/apt-{build,test}*.txt
  # Ubuntu's chromium is a snap, which containers cannot run; without it the page's test skips, or fails under CI.
  if grep -qx ID=debian /etc/os-release 2>/dev/null; then
    install_debian_packages scripts/packages/apt-browser.txt
  fi
  # Debian has no actionlint; without it the workflows' test skips, or fails under CI.
  export PATH="$PATH:$PWD/build/actionlint/bin"
  if ! command -v actionlint >/dev/null && command -v micromamba >/dev/null; then
    timeout 120 micromamba create --yes --quiet --prefix "$PWD/build/actionlint" --channel conda-forge actionlint >&2 ||
      echo "Could not install actionlint" >&2
  fi
  use_python_packages scripts/packages/pip-test*.txt
}

# Builds all in the given folder and tests it. Further arguments go to pytest.
run_tests() {
  cmake --build "$1"
  ctest --test-dir "$1" --output-on-failure --parallel "$(nproc)"
  CUMATRIX_BUILD=$1 pytest tests/e2e --quiet -rfEs --numprocesses auto "${@:2}"
}
