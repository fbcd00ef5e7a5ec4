#!/bin/sh
# ruff on all code, and strict mypy on the package.
set -eu
cd "$(dirname "$0")/.."
ruff check .
ruff format --check .

# mypy needs the folders arranged as they are when installed.
tree=.mypy_cache/tree
rm -rf $tree
mkdir -p $tree/hopfkit
for part in app/* core data device export firmware renode report reservoir spikes templates train; do
    [ ! -e "$part" ] || ln -s "$PWD/$part" $tree/hopfkit/
done
MYPYPATH=$tree mypy --package hopfkit
