# Shared by the scripts in this folder, which source it.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# What the core and the CPU plugin need, and then what a whole build does.
library_packages=(
  libboost-dev libboost-filesystem-dev libboost-program-options-dev libboost-test-dev
  libfmt-dev libyaml-cpp-dev nlohmann-json3-dev libunistring-dev zlib1g-dev
  libexif-dev libjpeg-dev libpng-dev libstb-dev libwebp-dev libfontconfig-dev
  libonnx-dev libprotobuf-dev
  libhwy-dev
)
build_packages=(
  cmake g++ ninja-build pkg-config "${library_packages[@]}"
  ocl-icd-opencl-dev opencl-clhpp-headers libegl-dev libgles-dev
  mpich libmpich-dev
)

# install_packages NAME... installs those of the Debian packages that are missing, and says which.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt. Going on as if it had the equivalents of: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo. Run this as root, then try again: apt-get install ${missing[*]}" >&2
      return 1
    fi
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing ${missing[*]}" >&2
  # One unreachable source fails the update, though the others may have all that is needed.
  "${apt[@]}" update >&2 || echo "Some package lists could not be updated." >&2
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >&2
}

# install_requirements VENV FILE makes the virtual environment if need be, and installs what FILE lists.
install_requirements() {
  if [[ ! -x $1/bin/pip ]]; then
    install_packages python3-venv
    echo "Installing the Python packages of $2 into $1" >&2
    python3 -m venv "$1"
  fi
  "$1/bin/pip" install --quiet --disable-pip-version-check --requirement "$2" >&2
}

# configure [CMAKE_OPTION...] prepares the optimised build in build/.
configure() {
  install_packages "${build_packages[@]}"
  cmake -S "$root" --preset release "$@" >&2
}
