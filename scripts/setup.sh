# Shared by demo and test, which source it: the virtual environment and the system's programs.
cd "$(dirname "$0")/.."

fail() {
    echo "$1" >&2
    exit 1
}

# install_package NAME APT DNF BREW
install_package() {
    sudo=""
    [ "$(id -u)" = 0 ] || sudo=sudo
    if command -v apt-get >/dev/null; then
        install="$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $2"
        refresh="$sudo apt-get update"
    elif command -v dnf >/dev/null; then
        install="$sudo dnf install -y $3" refresh=true
    elif command -v brew >/dev/null; then
        install="brew install $4" refresh=true
    else
        fail "$1 is missing: install it, then run this again."
    fi
    echo "$1 is missing. Installing it with: ${install# }"
    $refresh || true # One unreachable source need not stop the install.
    $install || fail "Could not install $1: install it yourself, then run this again."
}

find_python() {
    for python in python3 python3.14 python3.13 python3.12 python3.11; do
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && return
    done
    fail "Farmsite needs Python 3.11 or newer."
}

# make_environment REQUIREMENTS...: installs again only when those files or this folder change.
make_environment() {
    if ! .venv/bin/python -c 'import pip' 2>/dev/null; then
        find_python
        "$python" -c 'import ensurepip' 2>/dev/null ||
            install_package "Python's venv module" "$python-venv" python3 python
        echo "Making the virtual environment in .venv"
        "$python" -m venv --clear .venv
    fi
    for list in "$@"; do
        wanted=$({ pwd -P; cat "$list" pyproject.toml; } | cksum)
        [ "$(cat ".venv/$list.installed" 2>/dev/null)" != "$wanted" ] || continue
        echo "Installing $list"
        .venv/bin/python -m pip install --quiet --disable-pip-version-check -r "$list" -e .
        echo "$wanted" >".venv/$list.installed"
    done
}

need_postgresql() {
    .venv/bin/python -c 'from farmsite.runtime.postgres import find_programs as f; f()' 2>/dev/null ||
        install_package PostgreSQL postgresql postgresql-server postgresql@17
}
