#!/usr/bin/env bash
# Install the last commit outside the checkout, from a wheel and from a git URL, and run the pipeline there:
# 16 at once on a cold cache, from a read-only install without a home folder, and on one CPU.
set -euo pipefail
checkout=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
cd "$work"

"$UV" build --quiet --wheel --out-dir dist "$checkout"
for source in wheel git; do "$UV" venv --quiet --python "$checkout/.venv/bin/python" $source; done
"$UV" pip install --quiet --link-mode copy --compile-bytecode --python wheel dist/*.whl
"$UV" pip install --quiet --link-mode copy --compile-bytecode --python git "git+file://$checkout"

export PIPELINE='grisk assoc -q --bfile s.train | grisk weights -q --top 45 | grisk score -q --bfile s.test | grisk evaluate -q'
wheel/bin/grisk simulate --quiet --preset grs-nbc --null-variants 20000 --out s
PATH=$work/wheel/bin:$PATH bash -o pipefail -c "$PIPELINE" > expected.tsv
echo "From a wheel: AUC $(cut -f5 expected.tsv | tail -1)"

jobs=()
for job in {1..16}; do
    PATH=$work/git/bin:$PATH bash -o pipefail -c "$PIPELINE" > "job$job.tsv" &
    jobs+=($!)
done
for job in {1..16}; do wait "${jobs[job - 1]}"; cmp expected.tsv "job$job.tsv"; done
echo "From a git URL, 16 at once on a cold cache: the same bytes"

find wheel -name '*.nbc' -delete
chmod -R a-w wheel
mkdir scratch
obey=()  # root writes anywhere unless it gives up that right
if [ "$(id -u)" = 0 ]; then obey=(setpriv --bounding-set=-dac_override --inh-caps=-dac_override); fi
"${obey[@]}" env -u XDG_CACHE_HOME HOME="$work/wheel" TMPDIR="$work/scratch" PATH="$work/wheel/bin:$PATH" \
    bash -o pipefail -c "$PIPELINE --plot roc.png" | cmp expected.tsv -
test -z "$(find wheel -name '*.nbc')"
test -n "$(find scratch -name '*.nbc')"
echo "Read-only, with no writable home: the same bytes, with the kernels cached in TMPDIR"

NUMBA_CACHE_DIR=$work/shared wheel/bin/grisk warm-up --quiet > /dev/null
chmod -R a-w shared
rm -r scratch/*
"${obey[@]}" env -u XDG_CACHE_HOME HOME="$work/wheel" TMPDIR="$work/scratch" PATH="$work/wheel/bin:$PATH" NUMBA_CACHE_DIR="$work/shared" \
    bash -o pipefail -c "$PIPELINE && grisk tune -q --bfile s.train --chr 1 -o /dev/null" | cmp expected.tsv -
test -z "$(find scratch -name '*.nbc')"
echo "After grisk warm-up, on a read-only cache: the same bytes, and nothing compiled"

TIMEFORMAT='With SLURM_CPUS_PER_TASK=1, tune used %P%% of a CPU'
time SLURM_CPUS_PER_TASK=1 git/bin/grisk tune --quiet --bfile s.train --chr 1-4 -o /dev/null
