# shellcheck shell=bash
# The other tools that the tests hand our output to. Source it after common.sh.

# What every run of the tests needs.
# shellcheck disable=SC2034
CONSUMER_PACKAGES=(sqlite3 pkg-config binutils git python3-pandas python3-pip)

# Builds Debian's pprof, installs the trace parser of Chrome's DevTools, and prints the folder that has both.
consumers() {
    local folder=$ENVIRONMENTS/consumers manifests=(tests/export/consumers/package{,-lock}.json) wanted
    wanted=$(cat "${manifests[@]}" | cksum)
    if [[ $(cat "$folder/.complete" 2>/dev/null) != "$wanted" ]]; then
        install_packages golang-go golang-github-google-pprof-dev || return 1
        command -v npm >/dev/null || install_packages nodejs npm || return 1
        say "Installing pprof and Chrome's trace parser into $folder"
        rm -rf "$folder"
        mkdir -p "$folder" && cp "${manifests[@]}" "$folder" || return 1
        GO111MODULE=off CGO_ENABLED=0 GOPATH=/usr/share/gocode GOCACHE=$folder/go-cache \
            go build -o "$folder/pprof" github.com/google/pprof >&2 || return 1
        rm -rf "$folder/go-cache"
        (cd "$folder" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2) || return 1
        printf '%s' "$wanted" >"$folder/.complete"
    fi
    printf '%s\n' "$folder"
}
