#!/bin/sh
# Sums up the run ledger. The sleep stands for the wait on a model.
set -eu
sleep 1.3
grep -o '"job":"[^"]*","status":"[a-z]*"' state/runs.jsonl | cut -d '"' -f 4,8 | tr '"' ' ' | sort | uniq -c > memory/digest.md
echo 'Wrote memory/digest.md'
