#!/bin/sh
# Usage: sh run.sh [DEVICE]
# Exits with 0 where every case passes, 77 where there is no CUDA device, and otherwise 1.
set -eu
kit=$(dirname "$0")
cmake -S "$kit" -B "$kit/build" >&2
cmake --build "$kit/build" >&2
exec "$kit/build/run_cuda_kit" "$kit/cases" "$@"
