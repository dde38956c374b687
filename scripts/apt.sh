# Sourced by the other scripts.

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs Debian packages, and neither starts their services nor enables them for the next boot.
apt_install() {
    command -v apt-get >/dev/null || return 1
    echo "Installing with apt-get: $*"
    # shellcheck disable=SC2016
    as_root sh -c '
        guard=/usr/sbin/policy-rc.d
        if [ ! -e $guard ]; then
            trap "rm -f $guard" EXIT
            trap "exit 1" HUP INT TERM
            printf "#!/bin/sh\nexit 101\n" >$guard && chmod +x $guard
        fi
        export DEBIAN_FRONTEND=noninteractive
        apt-get update -qq
        apt-get install -qq -o DPkg::Lock::Timeout=120 --no-install-recommends "$@" >/dev/null || exit 1
        for package; do
            case $package in
                postgresql | pgbouncer | pgpool2 | haproxy) systemctl disable "$package" >/dev/null 2>&1 || true ;;
            esac
        done
    ' apt_install "$@"
}
