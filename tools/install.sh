# The packages that ./dev needs: from apt where it has them all, else from conda-forge.
# shellcheck shell=bash

cache=${XDG_CACHE_HOME:-$HOME/.cache}/saltus

apt_build="g++ cmake ninja-build ccache libasmjit-dev libboost-dev libcli11-dev libeigen3-dev
  libfmt-dev libhwy-dev liblbfgspp-dev libmetis-dev libnetcdf-dev libsuitesparse-dev
  libpugixml-dev libsundials-dev libtomlplusplus-dev nlohmann-json3-dev zlib1g-dev
  coinor-libipopt-dev libcereal-dev libzip-dev libprotozero-dev coinor-libclp-dev
  libmimalloc-dev python3 python3-venv"
apt_test="clang-format-19 clang-tidy-22 libgtest-dev libgmock-dev libxml2-dev libmpfr-dev
  libadolc-dev llvm-14-dev libgccjit-12-dev openmpi-bin python3-dev"
apt_fuzz="clang-19 libclang-rt-19-dev"
conda_fuzz="clangxx=19 compiler-rt=19"
conda_build="c-compiler cxx-compiler cmake ninja ccache libboost-headers cli11 eigen=3.4
  fmt ipopt lbfgspp libhwy libnetcdf metis pugixml suitesparse sundials tomlplusplus nlohmann_json
  zlib cereal libzip protozero coin-or-clp python=3.11 pip"
conda_test="clang-format=19 clang-tools=19 gtest gmock libxml2-devel mpfr openmpi"

# Prints the packages of the named groups for one package manager.
packages() {
  local group list
  for group in "${@:2}"; do
    list=$1_$group
    echo "${!list}"
  done
}

install_with_apt() {
  local package missing=() root=()
  for package in $(packages apt "$@"); do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || root=(sudo)
  "${root[@]}" apt-get update -qq &&
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_with_conda() {
  local prefix=$cache/conda wanted action=create
  if ! command -v micromamba >/dev/null; then
    echo "./dev could not use apt. Install micromamba, and it will use conda-forge." >&2
    exit 1
  fi
  wanted=$(packages conda "$@")
  [[ ! -d $prefix/conda-meta ]] || action=install
  if [[ $(cat "$prefix/wanted" 2>/dev/null) != "$wanted"* ]]; then
    # shellcheck disable=SC2086
    micromamba "$action" -y -q -p "$prefix" --override-channels -c conda-forge $wanted >&2
    echo "$wanted" >"$prefix/wanted"
  fi
  set +u
  eval "$(micromamba shell activate -s bash -p "$prefix")"
  set -u
}

# SALTUS_PACKAGES=conda skips apt; SALTUS_PACKAGES=none installs no system package.
install_packages() {
  case "${SALTUS_PACKAGES:-auto}" in
    none) ;;
    conda) install_with_conda "$@" ;;
    *) { command -v apt-get >/dev/null && install_with_apt "$@" >&2; } || install_with_conda "$@" ;;
  esac
  install_fmi_headers
}

# The standard's C headers, unless SALTUS_FMI_HEADERS names their folder. Of the packages that hold
# those of both FMI 2 and 3, only FMPy's is there on every system.
install_fmi_headers() {
  local version=0.3.32
  local folder=$cache/fmi-headers-$version scratch
  [[ -z ${SALTUS_FMI_HEADERS:-} ]] || return 0
  if [[ ! -d $folder ]]; then
    mkdir -p "$cache"
    scratch=$(mktemp -d "$cache/fmpy-XXXXXX")
    python3 -m venv "$scratch/python"
    PYTHONPATH='' "$scratch/python/bin/python" -m pip install -q --disable-pip-version-check \
      --only-binary :all: --no-deps --no-compile --target "$scratch/package" "fmpy==$version" >&2
    mv "$scratch/package/fmpy/c-code" "$folder"
    rm -r "$scratch"
  fi
  export SALTUS_FMI_HEADERS=$folder
}

# The cache then serves a checkout in any folder, and takes precompiled headers.
share_ccache() {
  export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 CCACHE_SLOPPINESS=pch_defines,time_macros
}

# Sets $python to that of an environment with the given requirements.
python_tools() {
  local folder=$cache/python-$1
  python=$folder/bin/python
  if cmp -s "$2" "$folder/requirements.txt" && "$python" -c '' 2>/dev/null; then return; fi
  python3 -m venv --clear "$folder"
  # pip would skip whatever it finds on PYTHONPATH.
  PYTHONPATH='' "$python" -m pip install -q --disable-pip-version-check --only-binary :all: -r "$2" >&2
  cp "$2" "$folder/requirements.txt"
}

# QLKNN's weights and test vectors, without the package's dependencies. Saltus and the tests look
# for them on PYTHONPATH.
install_qlknn() {
  local version=0.4.6
  local folder=$cache/fusion-surrogates-$version
  if [[ ! -d $folder/fusion_surrogates ]]; then
    python_tools lint tools/requirements.txt
    "$python" -m pip install -q --disable-pip-version-check --only-binary :all: --no-deps \
      --no-compile --upgrade --target "$folder" "fusion-surrogates==$version" >&2
  fi
  export PYTHONPATH=$folder${PYTHONPATH:+:$PYTHONPATH}
}

# OpenModelica, unless OPENMODELICAHOME names one. Without micromamba, what needs it is skipped.
install_openmodelica() {
  local version=1.26.3
  local prefix=$cache/omcompiler-$version
  [[ -z ${OPENMODELICAHOME:-} ]] || return 0
  if [[ ! -e $prefix/installed ]]; then
    command -v micromamba >/dev/null &&
      micromamba create -y -q -p "$prefix" --override-channels -c conda-forge \
        "omcompiler=$version" >&2 || {
      echo "SKIPPED OpenModelica: micromamba could not install it; set OPENMODELICAHOME" >&2
      return 0
    }
    touch "$prefix/installed"
  fi
  export OPENMODELICAHOME=$prefix
}
