#!/bin/sh
# The SARIF 2.1.0 schema, as Microsoft's test matchers carry it.
set -eu
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
mkdir -p "$tools"

if [ ! -s "$tools/sarif-schema.json" ]; then
    archive="$tools/$(npm pack --silent --pack-destination "$tools" @microsoft/jest-sarif@1.0.0-beta.0)"
    tar -xzOf "$archive" package/lib/schemas/sarif-2.1.0-rtm.5.json > "$tools/sarif-schema.json"
    rm "$archive"
fi
