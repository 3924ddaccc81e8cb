#!/usr/bin/env bash
# Makes initdb and postgres reachable in .tools/bin: the system's own, or else conda-forge's.
set -euo pipefail
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
[ -x "$tools/bin/postgres" ] && exit 0

programs=$(find /usr/lib/postgresql -name initdb -printf '%h\n' 2>/dev/null | sort -V | tail -n 1) || true
if [ -z "$programs" ]; then
    micromamba create --yes --quiet --prefix "$tools/postgres" --channel conda-forge postgresql
    programs="$tools/postgres/bin"
fi
mkdir -p "$tools/bin"
ln -sf "$programs/initdb" "$programs/postgres" "$tools/bin/"
