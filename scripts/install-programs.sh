#!/bin/sh
# Installs those of the named programs that are missing. Without one, its tests skip, and in CI they fail.
set -eu
. scripts/apt.sh
PATH=$PATH:/usr/sbin

has() { command -v "$1" >/dev/null; }

missing=
for program; do
    case $program in
        pgpool2) has pgpool || missing="$missing pgpool2" ;;
        chromium)
            has chromium || missing="$missing chromium fonts-dejavu-core"
            has chromedriver || missing="$missing chromium-driver"
            ;;
        jdk) has javac || missing="$missing default-jdk-headless" ;;
        jdbc) [ -e /usr/share/java/postgresql.jar ] || missing="$missing libpostgresql-jdbc-java" ;;
        odbc)
            has isql || missing="$missing unixodbc"
            ls /usr/lib/*/odbc/psqlodbcw.so >/dev/null 2>&1 || missing="$missing odbc-postgresql"
            ;;
        node) has npm || missing="$missing nodejs npm" ;;
        *) has "$program" || missing="$missing $program" ;;
    esac
done

# shellcheck disable=SC2086
[ -z "$missing" ] || apt_install $missing || echo "Could not install:$missing" >&2

node_client=tests/clients/node
case " $* " in *" node "*)
    if [ -e $node_client/package.json ] && has npm; then
        (cd $node_client && npm install --silent --no-package-lock --no-audit --no-fund) ||
            echo "Could not install node-postgres" >&2
    fi
    ;;
esac
