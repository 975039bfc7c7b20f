#!/bin/sh
# Fails if an include points against cli -> scenarios, analysis -> models -> sim -> base.
status=0
forbid() {
    [ -e "$1" ] || return 0
    if grep -rnE --include='*.[ch]' "^#include [\"<]($2)" "$1"; then
        echo "$1 must not include the above" >&2
        status=1
    fi
}
formats='yaml|yajl|expat|sqlite3|csv'
above='scenarios/|analysis/|cli/'
forbid base "sim/|models/|$above|yaml|sqlite3"
forbid sim "models/|$above|$formats"
forbid models "$above|$formats"
# Within models/, each may use only those before it.
set -- fabric collective runtime diagnosis workload fault facility trial planner recovery
while [ $# -gt 1 ]; do
    layer=$1
    shift
    forbid "models/$layer" "models/($(echo "$@" | tr ' ' '|'))/"
done
# The runtime is complete without its shortcuts, and only they know which model the network is.
for file in models/runtime/*.[ch] models/runtime/messages sim/*.[ch]; do
    forbid "$file" 'models/runtime/shortcuts/|sim/network/[a-z]*/'
done
forbid scenarios 'analysis/|cli/|sqlite3'
forbid analysis 'scenarios/|cli/|yaml'
exit $status
