# What bench/peers and bench/scaling share. Sourcing it leaves the shell in a scratch folder that has ./workload.
# shellcheck shell=bash
set -euo pipefail
export LC_ALL=C
root=$(realpath "$(dirname "$0")/..")
[[ -x $root/build/install/bin/collect ]] || { echo "Run scripts/build first." >&2 && exit 2; }
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PATH="$root/build/install/bin:$scratch:$PATH" HOME=$scratch
cd "$scratch"
gcc -O2 "$root/bench/measure.c" -o measure
# gprofng 2.40 cannot read DWARF 5.
gcc -O2 -gdwarf-4 -pthread "$root/bench/workload.c" -o workload

# in_turn ROUNDS NAME COMMAND [NAME COMMAND]...
# Runs the commands one after another, ROUNDS times, so that noise falls on all alike. Sets the medians NAME_wall,
# NAME_cpu, NAME_mib, and NAME_figure for what the workload says of itself. They are NaN for a command that ever fails.
declare -A medians
in_turn() {
    local rounds=$1 round at name field
    shift
    local pairs=("$@")
    rm -f ./*.turns
    for ((round = 0; round < rounds; round++)); do
        for ((at = 0; at < $#; at += 2)); do
            eval "measure ${pairs[at + 1]}" 2>errors </dev/null |
                awk '$1 == "figure" { figure = $2 } $1 == "cost" { print $2, $3, $4, figure + 0 }' >>"${pairs[at]}.turns" ||
                { echo "This failed: ${pairs[at + 1]}: $(tail -1 errors)" >&2 && : >"${pairs[at]}.failed.turns"; }
        done
    done
    for ((at = 0; at < $#; at += 2)); do
        field=0
        [[ ! -e ${pairs[at]}.failed.turns ]] || : >"${pairs[at]}.turns"
        for name in "${pairs[at]}"_{wall,cpu,mib,figure}; do
            medians[$name]=$(cut -d' ' -f$((field + 1)) "${pairs[at]}.turns" | sort -g |
                awk '{ values[NR] = $1 } END { print NR ? values[int((NR + 1) / 2)] : "+nan" }')
            field=$((field + 1))
        done
    done
}

# Prints a row of a table. In its cells, {EXPRESSION} is awk's value of it to three digits, and may name medians.
row() {
    local name line settings=() program
    for name in "${!medians[@]}"; do
        settings+=(-v "$name=${medians[$name]}")
    done
    printf -v line '| %s ' "$@"
    program=$(sed -E 's/"/\\"/g; s/\{([^}]*)\}/" short(\1) "/g' <<<"$line|")
    awk "${settings[@]}" "function short(x) { return x >= 1000 ? sprintf(\"%.0f\", x) : sprintf(\"%.3g\", x) }
        BEGIN { print \"$program\" }"
}

heading() {
    echo
    row "$@"
    printf '|---%.0s' "$@"
    echo '|'
}

# A fast recording counts only if it is whole: require EXPERIMENT CHECK [OPTION...]
require() {
    analyze "${@:3}" -check "$2" "$1" >checked 2>&1 || { cat checked >&2 && exit 1; }
}

# Prints the agent's own part of the program's CPU time, which varies far less than a difference of two runs.
own_share() {
    analyze -viewmode expert -metrics totalcpu -export folded:- "$1" |
        awk '{ all += $NF } /^<Profiling-overhead>/ { own += $NF }
            END { printf "\nThe agent took %.2g%% of the program'\''s CPU time.\n", 100 * own / all }'
}

# top_ten PEER OURS THEIRS, of two files whose lines are a weight and a function.
# Prints the peer's ten heaviest functions, with each one's share and rank in both.
top_ten() {
    local file
    for file in "$2" "$3"; do
        awk '{ weight = $1; sub(/^[^ ]* /, ""); sums[$0] += weight; all += weight }
            END { for (name in sums) printf "%.3f\t%s\n", 100 * sums[name] / all, name }' "$file" | sort -gr >"$file.shares"
    done
    heading 'exclusive' "$1" 'Reckon' 'its rank'
    awk -F '\t' 'NR == FNR { share[$2] = $1; rank[$2] = NR; next }
        FNR <= 10 { printf "| `%s` | %.1f%% | %.1f%% | %d |\n", $2, $1, share[$2], rank[$2] }' "$2.shares" "$3.shares"
}
