#!/bin/sh
# Tests `floatmill submit` from end to end on a real two-node Slurm. Needs what cluster.sh needs.
#
#     tests/slurm/run.sh target/release/floatmill
set -eu

[ $# = 1 ] || { echo "usage: run.sh FLOATMILL" >&2; exit 2; }
[ -n "${CLUSTER_SCRATCH-}" ] || exec "$(dirname "$0")/cluster.sh" sh "$0" "$1"

fail() {
    echo "FAILED: $*" >&2
    squeue >&2
    tail -n 20 messages "./$work"/*.log >&2 || :
    exit 1
}

# exits CODE COMMAND...: runs COMMAND, with its standard error in ./messages.
exits() {
    wanted=$1 code=0
    shift
    "$@" 2>messages || code=$?
    [ $code = "$wanted" ] || fail "exit $code instead of $wanted from: $*"
}

says() {
    grep -aq -e "$1" messages || fail "no message matches: $1"
}

await() {
    for _ in $(seq 300); do
        if "$@"; then return; fi
        sleep 0.2
    done
    fail "waited a minute for: $*"
}

queue_lacks() {
    [ -z "$(squeue --noheader "$@")" ]
}

# submit OUTPUT FLAG...: submits the job under test.
submit() {
    output=$1
    shift
    "$floatmill" submit --shards 4 --work-dir="$work" "$@" -- \
        stats -e "$expression" "./$data" -o "./$output"
}

equals_unsharded() {
    cmp "./$1" unsharded.csv || fail "the merged result differs from the unsharded one"
}

make_data() {
    mkdir "./$data"
    for file in $(seq 40); do
        awk -v seed="$file" 'BEGIN {
            srand(seed)
            print "t,it'\''s $5 %j"
            for (row = 0; row < 500; row++) printf "%d,%.6f\n", row, rand() * 2000 - 1000
        }' >"./$data/r$file.csv"
    done
    "$floatmill" stats -e "$expression" "./$data" >unsharded.csv
}

a_dry_run_does_nothing() {
    work=dry
    exits 0 submit out.csv --dry-run >plan
    grep -q -e --array=0-3 plan || fail "the plan shows no array"
    [ ! -e dry ] && queue_lacks || fail "the dry run left something behind"
}

a_refusal_is_passed_on() {
    work=refused
    exits 2 submit out.csv --sbatch=--partition=nowhere
    says 'invalid partition'
}

awkward_names_survive() {
    work="-work $awkward"
    exits 0 submit "out $awkward.csv" --wait
    equals_unsharded "out $awkward.csv"
    [ -e "./$work/slurm.log" ] || fail "Slurm's log went elsewhere"
}

a_bad_file_does_not_block_the_merge() {
    work='bad %j 100%'
    { cat "./$data/r1.csv" && echo 1,oops && tail -n 100 "./$data/r2.csv"; } >"./$data/bad.csv"
    exits 1 submit partial.csv --wait
    says bad.csv:502
    rm "./$data/bad.csv"
    equals_unsharded partial.csv
    [ -e "./$work/slurm.log" ] || fail "Slurm's log went elsewhere"
}

# While shard 1 starts, the program is one that hangs, so the kill cannot come too late.
kill_shard_1() {
    mv "$floatmill" "$floatmill.real"
    printf '#!/bin/sh\n: >started\nexec sleep 600\n' >"$floatmill"
    chmod +x "$floatmill"
    scontrol release "${array}_1"
    await test -e started
    scancel "${array}_1"
    mv "$floatmill.real" "$floatmill"
}

a_killed_shard_is_named_and_redone() {
    work=killed
    exits 2 submit resumed.csv --sbatch=--hold --wait &
    waiting=$!
    await awk 'END { exit NR != 2 }' killed/jobs 2>/dev/null
    { read -r array && read -r merge; } <killed/jobs

    code=0
    submit resumed.csv 2>second || code=$?
    [ $code = 2 ] && grep -q 'queued or running' second || fail "a second submission was let in"

    kill_shard_1
    scontrol release "${array}_0,${array}_2,${array}_3,$merge"
    wait $waiting
    says 'shard[ -]1'
    [ ! -e resumed.csv ] || fail "an incomplete result was written"

    rm killed/shard-*.log
    exits 0 submit resumed.csv --wait
    [ "$(echo killed/shard-*.log)" = killed/shard-1.log ] || fail "finished shards ran again"
    equals_unsharded resumed.csv

    rm killed/shard-1.log resumed.csv
    exits 0 submit resumed.csv --wait
    [ ! -e killed/shard-1.log ] || fail "a shard ran though none was missing"
    equals_unsharded resumed.csv
}

the_merge_asks_for_no_gpu() {
    work=gpu
    exits 0 submit gpu.csv --sbatch=--gres=gpu:1 --sbatch=--hold
    { read -r array && read -r merge; } <gpu/jobs
    squeue --noheader --jobs="$array" --format=%b | grep -q gpu || fail "the shards have no GPU"
    ! squeue --noheader --jobs="$merge" --format=%b | grep -q gpu || fail "the merge has a GPU"
    scancel "$merge" "$array"
    await queue_lacks
}

awkward=$(printf '%s\r\n#PBS -q nowhere\n\377.' "'a' \"b\" \$HOME \`c\` %j \\ *")
expression="scaled = col(\"it's \$5 %j\") * 2000 % 7"
data="data $awkward"
work=none

floatmill="$TMPDIR/in $awkward/floatmill"
mkdir "${floatmill%/*}"
cp "$1" "$floatmill"
cd "${floatmill%/*}"
make_data

for test in a_dry_run_does_nothing a_refusal_is_passed_on awkward_names_survive \
    a_bad_file_does_not_block_the_merge a_killed_shard_is_named_and_redone \
    the_merge_asks_for_no_gpu; do
    $test
    echo "ok: $test"
done
