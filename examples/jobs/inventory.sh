#!/bin/sh
# Counts the source lines of each layer.
set -eu
for layer in src/*/; do
  echo "- $layer $(find "$layer" -name '*.ts' -exec cat {} + | wc -l | tr -d ' ') lines"
done > memory/inventory.md
echo "Counted $(wc -l < memory/inventory.md | tr -d ' ') layers into memory/inventory.md"
