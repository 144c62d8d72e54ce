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
        stats -e "$expression" "./$data" --output="$output"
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

keys_survive() {
    work=keyed
    set -- stats "./$data" --fields 'r{n}.csv' --by 'odd = n % 2,floor(t, 100)' \
        -e "$expression" -s mean,median --across mean,sem
    "$floatmill" "$@" >whole.csv
    exits 0 "$floatmill" submit --shards 3 --work-dir="$work" --wait -- "$@" -o keyed.csv
    cmp keyed.csv whole.csv || fail "the merged groups differ from the unsharded ones"
}

spectra_survive() {
    work=spectra
    set -- spectrum "./$data" -c 2 --segment 32 --step 8 --by all
    "$floatmill" "$@" >whole.csv
    exits 0 "$floatmill" submit --shards 3 --work-dir="$work" --wait -- "$@" -o spectra.csv
    cmp spectra.csv whole.csv || fail "the merged spectrum differs from the unsharded one"
}

fits_survive() {
    work=fitted
    set -- fit "./$data" -m 'c2 ~ a * t + b' --start a=-1 --start 'b = mean(c2)' --bound a=-9: -q
    "$floatmill" "$@" >whole.csv
    exits 0 "$floatmill" submit --shards 3 --work-dir="$work" --wait -- "$@" -o fitted.csv
    cmp fitted.csv whole.csv || fail "the merged fits differ from the unsharded ones"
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

# add_endless_file SHARD: gives that shard a last file of 17 GB, so that no kill comes too late.
add_endless_file() {
    number=0
    until [ $((0x$(printf 'z%d.csv.gz' $number | sha256sum | cut -c1-8) % 4)) = "$1" ]; do
        number=$((number + 1))
    done
    yes 1,2 | head -c 16777216 | gzip >rows.gz
    for _ in $(seq 10); do
        cat rows.gz rows.gz >twice.gz && mv twice.gz rows.gz
    done
    head -n 1 "./$data/r1.csv" | gzip | cat - rows.gz >"./$data/z$number.csv.gz"
}

# has_committed STATE: whether rows have reached the state, and the journal's header is blank again.
has_committed() {
    grep -aqs 'r[0-9]*\.csv' "$1" && cmp -s -n 8 "$1-journal" /dev/zero
}

# rows_of STATE...: prints the ids of the states' rows. A file that is read again gets a new one.
rows_of() {
    python3 -c 'import sqlite3, sys
for state in sys.argv[1:]:
    print(sqlite3.connect(state).execute("SELECT id FROM files").fetchall())' "$@"
}

lock_holder() {
    awk -v inode="$(stat -c %i "$1")" '$6 ~ ":" inode "$" { print $5; exit }' /proc/locks
}

killed_shards_are_named_and_carry_on() {
    work=killed
    add_endless_file 1
    add_endless_file 2
    exits 2 submit resumed.csv --wait &
    waiting=$!
    await has_committed killed/shard-1.state
    await has_committed killed/shard-2.state

    code=0
    submit resumed.csv 2>second || code=$?
    [ $code = 2 ] && grep -q 'queued or running' second || fail "a second submission was let in"

    # One dies as if out of memory, and the other as if out of time.
    kill -KILL "$(lock_holder killed/shard-1.state)"
    scancel "$(head -n 1 killed/jobs)_2"
    wait $waiting
    says 'shard 1/4 .* is unfinished; shard 2/4 .* is unfinished'
    says 'see killed/shard-\*.log'
    [ ! -e resumed.csv ] || fail "an incomplete result was written"

    rm "./$data"/z*.gz killed/shard-*.log
    cp killed/shard-1.state copy.state
    "$floatmill" stats -e "$expression" "./$data" --shard 1/4 --state copy.state --report copy.json >/dev/null
    grep -q '"cached": [1-9]' copy.json || fail "the killed shard kept nothing"

    before=$(rows_of killed/shard-0.state killed/shard-3.state)
    exits 0 submit resumed.csv --wait
    [ "$(rows_of killed/shard-0.state killed/shard-3.state)" = "$before" ] || fail "finished shards read files again"
    equals_unsharded resumed.csv
}

the_next_night_finds_new_files() {
    work=killed
    cp "./$data/r1.csv" "./$data/r41.csv"
    "$floatmill" stats -e "$expression" "./$data" >unsharded.csv
    exits 0 submit - --wait >printed.csv
    equals_unsharded printed.csv
    [ -z "$(cat killed/shard-?.log; sed '/^job [0-9]*: /d' messages)" ] || fail "a clean run had messages"
    says '^job [0-9]*: 4 shards'
}

a_shard_that_never_starts_does_not_pass_for_done() {
    work=killed
    exits 0 submit stale.csv --sbatch=--hold >/dev/null
    { read -r array && read -r merge; } <killed/jobs
    scancel "${array}_3"
    scontrol release "${array}_0,${array}_1,${array}_2,$merge"
    await queue_lacks
    grep -q 'shard 3/4 .* is unfinished' killed/merge.log && [ ! -e stale.csv ] || fail "old results were merged"
}

the_merge_drops_only_the_gpu() {
    work=gpu
    exits 0 submit gpu.csv --sbatch=--gres=gpu:1,scratch:2 --sbatch=--hold >/dev/null
    { read -r array && read -r merge; } <gpu/jobs
    squeue --noheader --jobs="$array" --format=%b | grep -q gpu || fail "the shards have no GPU"
    ! squeue --noheader --jobs="$merge" --format=%b | grep -q gpu || fail "the merge has a GPU"
    squeue --noheader --jobs="$merge" --format=%b | grep -q scratch:2 || fail "the merge lost its scratch"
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

for test in a_dry_run_does_nothing a_refusal_is_passed_on awkward_names_survive keys_survive \
    spectra_survive fits_survive a_bad_file_does_not_block_the_merge killed_shards_are_named_and_carry_on \
    the_next_night_finds_new_files a_shard_that_never_starts_does_not_pass_for_done \
    the_merge_drops_only_the_gpu; do
    $test
    echo "ok: $test"
done
