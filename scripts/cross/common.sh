# shellcheck shell=bash
# Set-up shared by scripts/cross/build and scripts/cross/check.
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

export CUMATRIX_KIT=${CUMATRIX_KIT:-${XDG_CACHE_HOME:-$HOME/.cache}/cumatrix-kit}
all_platforms=(linux-64 linux-aarch64 win-64)

# Sets `platforms` to those named, or to all.
choose_platforms() {
  platforms=("$@")
  (($#)) || platforms=("${all_platforms[@]}")
  local platform
  for platform in "${platforms[@]}"; do
    [[ " ${all_platforms[*]} " == *" $platform "* ]] && continue
    echo "error: '$platform' is not one of: ${all_platforms[*]}" >&2
    exit 2
  done
}
