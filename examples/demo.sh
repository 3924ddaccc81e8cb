#!/bin/sh
# A tour of smtriage on the files in this folder. It needs no key and no GPU, and changes nothing.
set -eu
cd "$(dirname "$0")"

# show STATUS TITLE COMMAND...: run the command, and stop the tour unless it exits with that status.
show() {
    expected=$1
    printf '\n\n==== %s\n\n' "$2"
    shift 2
    printf '$ %s\n' "$*"
    status=0
    "$@" || status=$?
    [ "$status" = "$expected" ]
}

show 0 "A server died on a B300. What failed, why, and what to do?" \
    smtriage diagnose logs/range-check-b300.log

show 0 "With the source: the gate that fired, those that would fire next, and the patch." \
    smtriage diagnose logs/allowlist-b300.log --repo repo

show 1 "The same gates, found before anything has crashed." \
    smtriage audit repo --gpu B300

show 1 "A wrong fact was corrected in the playbook, and survives in a template." \
    smtriage check docs
