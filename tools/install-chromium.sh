#!/bin/sh
# Chromium, for the tests of the support matrix. One that is already on PATH is used as it is.
set -eu
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
[ -x "$tools/bin/chromium" ] && exit

find_browser() { command -v chromium || command -v chromium-browser || command -v google-chrome; }
if ! find_browser > /dev/null; then
    as_root="$([ "$(id -u)" = 0 ] || echo sudo)"
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium fonts-dejavu-core
fi
mkdir -p "$tools/bin"
ln -sf "$(find_browser)" "$tools/bin/chromium"
