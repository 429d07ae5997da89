# shellcheck shell=bash
# What the other scripts share. Source it from the root of the checkout.

BUILD_PACKAGES=(gcc libc6-dev make cmake zlib1g-dev libisal-dev libpcre2-dev libxxhash-dev libyajl-dev
    libsqlite3-dev libarchive-dev libedit-dev libncurses-dev libmicrohttpd-dev)
ENVIRONMENTS=${XDG_CACHE_HOME:-$HOME/.cache}/stepscope
export NO_GCE_CHECK=true # Otherwise TensorFlow asks the network whether this is a cloud machine.

say() { printf '%s\n' "$*" >&2; }

install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        say "This is not Debian or Ubuntu, so nothing is installed. You need the equivalents of: $*"
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_build_tools() {
    install_packages "${BUILD_PACKAGES[@]}"
    command -v npm >/dev/null || install_packages nodejs npm
}

# build FOLDER [CMAKE_OPTION...]: builds $BUILD_TARGET or else all, and is quiet unless it fails.
build() {
    local folder=$1 log
    shift
    install_build_tools
    [[ -d $folder ]] || say "Building in $folder"
    if ! log=$(cmake -S . -B "$folder" "$@" 2>&1 && cmake --build "$folder" --target "${BUILD_TARGET:-all}" -j "$(nproc)" 2>&1); then
        say "$log"
        return 1
    fi
}

# The viewer's linters and Playwright.
install_viewer_tools() {
    command -v npm >/dev/null || install_packages nodejs npm
    cmp -s viewer/package-lock.json viewer/node_modules/.complete && return
    say "Installing the viewer's tools into viewer/node_modules"
    (cd viewer && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2) || return 1
    cp viewer/package-lock.json viewer/node_modules/.complete
}

install_browser() {
    install_viewer_tools
    [[ -n ${CHROMIUM:-}$(type -P chromium chromium-browser google-chrome) ]] || install_packages chromium fonts-dejavu-core
    [[ -n ${FIREFOX:-}$(type -P firefox-esr firefox) ]] || install_packages firefox-esr
}

conda_program() { command -v micromamba || command -v mamba || command -v conda || printf '%s' "${MAMBA_EXE:-${CONDA_EXE:-}}"; }

# environment NAME PACKAGE...: makes it on first use, and prints its folder.
environment() {
    local folder=$ENVIRONMENTS/$1 program
    shift
    if [[ $(cat "$folder/.complete" 2>/dev/null) != "$*" ]]; then
        program=$(conda_program)
        if [[ -z $program ]]; then
            say "Installing $* needs micromamba, mamba or conda, and none was found."
            return 1
        fi
        say "Installing $* into $folder"
        rm -rf "$folder"
        "$program" create -y -q -p "$folder" --override-channels -c conda-forge "$@" >&2 || return 1
        printf '%s' "$*" >"$folder/.complete"
    fi
    printf '%s\n' "$folder"
}

# Prints the path of a Python with TensorFlow 1.14.
tensorflow_python() {
    local folder
    if [[ -n ${STEPSCOPE_TF_PYTHON:-} ]]; then
        printf '%s\n' "$STEPSCOPE_TF_PYTHON"
    else
        folder=$(environment tf114 tensorflow=1.14 python=3.7 ipykernel) && printf '%s\n' "$folder/bin/python"
    fi
}

# Prints the folder of an environment with TensorFlow 2.
tensorflow_2() { environment tf2 'tensorflow=2.19.1=cpu_py312*' ipykernel; }

# The same for TensorFlow 1.14 with the package keras, on Python 3.6.
standalone_keras() { environment tf114-py36 python=3.6 tensorflow=1.14 keras=2.2.4 'h5py<3' 'absl-py<1' gast=0.2.2; }

# Sets up the Pythons that only `scripts/test --all` needs, and names them to the tests.
export_other_pythons() {
    STEPSCOPE_TF110_PYTHON=$(environment tf110 python=3.6 tensorflow=1.10 'absl-py<1')/bin/python
    STEPSCOPE_TF_PYTHON36=$(standalone_keras)/bin/python
    STEPSCOPE_TF24_PYTHON=$(environment tf24 tensorflow=2.4 'numpy<1.20')/bin/python
    STEPSCOPE_TF215_PYTHON=$(environment tf215 'tensorflow=2.15.0=cpu_py311*')/bin/python
    STEPSCOPE_PYTHON27=$(environment py27 python=2.7)/bin/python
    STEPSCOPE_TF2_PYTHON=$(tensorflow_2)/bin/python
    STEPSCOPE_LIBTENSORFLOW=$(tensorflow_2)/lib/libtensorflow.so
    export STEPSCOPE_TF110_PYTHON STEPSCOPE_TF24_PYTHON STEPSCOPE_TF215_PYTHON
    export STEPSCOPE_TF_PYTHON36 STEPSCOPE_PYTHON27 STEPSCOPE_TF2_PYTHON STEPSCOPE_LIBTENSORFLOW
}
