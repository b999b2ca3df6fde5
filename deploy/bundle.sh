#!/bin/sh
# Gather all that a box without internet needs into one folder. Run it on a connected machine.
#
#   deploy/bundle.sh FOLDER [options for pip download]
#
# For a box of another kind, add for example: --python-version 3.11 --platform manylinux_2_28_aarch64
#   --platform manylinux2014_aarch64
set -eu

folder=${1:?usage: bundle.sh FOLDER [options for pip download]}
shift
python=${PYTHON:-python3}
source=$(cd "$(dirname "$0")/.." && pwd)

if [ -e "$folder/wheels" ]; then
    echo "bundle.sh: $folder holds a bundle already; give a new folder" >&2
    exit 2
fi
mkdir -p "$folder/wheels"
"$python" -m pip wheel --quiet --no-deps --wheel-dir "$folder/wheels" "$source"
wheel=$(ls "$folder"/wheels/dgawatch-*.whl)
# pip goes along because Debian's Python comes without it.
"$python" -m pip download --quiet --only-binary :all: --constraint "$source/constraints.txt" \
    --dest "$folder/wheels" "$@" "${wheel}[demo,modbus]" pip
cp -R "$source"/deploy/install.sh "$source"/deploy/broker.sh "$source"/deploy/dgawatch.service \
    "$source"/deploy/mosquitto "$source"/docs "$folder"
(cd "$folder" && sha256sum wheels/* >SHA256SUMS)
echo "Copy $folder to the box, and run its install.sh as root."
