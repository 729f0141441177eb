#!/bin/sh
# Runs inside the systems that scripts/kernels starts: as root with the argument linux, or as a user with gvisor.
export PATH=/reckon/bin:/bin HOME=/tmp
cd /tmp || exit
passed=0 failed=0

as_user() {
    if [ "$(id -u)" = 0 ]; then su -p user -c "$1"; else sh -c "$1"; fi
}

record() {
    as_user "$1" >out 2>said
}

cell() {
    analyze -norc -printmode csv -define 'hits = count(clock where MSTATE == USER)' -metrics "$2" x.er 2>/dev/null |
        tr -d '\r' | awk -F, -v name="$1" '$2 == name { value = $1 } END { print value + 0 }'
}

# A daemon's recording outlasts collect.
await_end() {
    timeout 30 sh -c 'until [ -e x.er/recordings/*/finished ]; do sleep 1; done'
}

# The program's lines are those of tests/support/measure.h. Its own CPU clock includes the agent's time.
as_measured() {
    record "$1" && [ -s out ] || return
    await_end
    while read -r function column value tolerance; do
        found=$(cell "$function" "$column")
        [ "$column" != i.totalcpu ] || tolerance="($tolerance + $(cell '<Total>' i.overhead))"
        echo "$function $column is $found, and should be $value within $tolerance"
        awk "BEGIN { exit !($found - $value <= $tolerance && $value - $found <= $tolerance) }" || return
    done <out
}

prints() {
    record "$2" && grep -q -- "$1" out
}

warns() {
    grep -q -- "$1" said
}

is_off_tick() {
    as_measured 'collect -O x.er -p hi dynamic compute' && [ "$(cell computing i.hits)" -gt 200 ]
}

diagnoses() {
    record 'collect --diagnose' && tr -s '\n ' ' ' <out | grep -qE "$1"
}

refusals_are() {
    dmesg -c | grep 'ptrace attach' >out
    [ "$(wc -l <out)" -le "$1" ]
}

check() {
    name=$1
    shift
    if "$@" >why 2>&1; then
        passed=$((passed + 1))
        echo "PASS $name"
    else
        failed=$((failed + 1))
        echo "FAIL $name"
        cat why out said
    fi
}

check_anywhere() {
    check 'states with the agent' as_measured 'collect -O x.er dynamic states'
    check 'samples in the vDSO' as_measured 'collect -O x.er dynamic watch'
    check 'each way to fork' as_measured 'collect -O x.er -H on dynamic forks'
    check 'no call is interrupted' prints '^0 interruptions' 'collect -O x.er -p hi dynamic nap'
}

check_linux() {
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    echo 1 >/proc/sys/kernel/yama/ptrace_scope
    check_anywhere
    check 'samples off the tick' is_off_tick
    check 'an exec' prints survived 'collect -O x.er -p hi dynamic exec'
    check 'an exec past libc' prints survived 'collect -O x.er -p hi /bin/dynamic raw_exec'
    check 'events without children' as_measured 'collect -O x.er -F off -h page-faults,100 dynamic faults'

    check 'Yama 1: a static child of a shell' as_measured "collect -O x.er dash -c 'static states; true'"
    check 'Yama 1: a static child by posix_spawn' as_measured 'collect -O x.er dynamic spawn'
    check 'Yama 1: a child of a static program' as_measured 'collect -O x.er static spawn'
    check 'Yama 1: no refusal is logged' refusals_are 0
    check 'Yama 1: a daemon' as_measured 'collect -O x.er dynamic detach | cat'
    check 'Yama 1: a static daemon of a shell' as_measured "collect -O x.er dash -c '(sleep 1; exec static states) &' | cat"
    check 'Yama 1: a static daemon by itself' as_measured 'collect -O x.er --wait static detach'
    check 'Yama 1: an orphan is refused once at most' refusals_are 2
    check 'Yama 1: the diagnosis' diagnoses 'the program yes .*other processes no .*scope is 1.*perf events yes'
    case $(uname -r) in
    4.* | 5.?.* | 5.1[012].*) check 'the diagnosis of an old kernel' diagnoses 'one program no .*5.13' ;;
    *) check 'the diagnosis of a new kernel' diagnoses 'one program yes' ;;
    esac
    # A shell would exec its last command, and collect would then be an ancestor.
    # shellcheck disable=SC2016
    check 'Yama 1: attaching' record 'sleep 1 & collect -O x.er -P $! && wait'
    check 'Yama 1: attaching is explained' warns 'ptrace_scope is 1'
    check 'Yama 1: attaching is refused once' refusals_are 1
    check 'Yama 1: a static daemon without --wait' record 'collect -O x.er static detach | cat
        until [ -e x.er/recordings/*/finished ]; do sleep 1; done; analyze -header x.er >&2'
    check 'Yama 1: that is explained' warns 'needs --wait'
    dmesg -c >/dev/null

    for level in 2 3; do
        echo $level >/proc/sys/kernel/yama/ptrace_scope
        check "Yama $level: states with the agent" as_measured 'collect -O x.er dynamic states'
        check "Yama $level: totals without it" as_measured 'collect -O x.er static totals'
        check "Yama $level: the warning" warns "ptrace_scope is $level"
        check "Yama $level: the diagnosis" diagnoses "the program no .*scope is $level"
        check "Yama $level: no refusal is logged" refusals_are 0
    done
}

check_gvisor() {
    check_anywhere
    check 'totals without the agent' as_measured 'collect -O x.er static totals'
    check 'the cause of missing stacks' warns 'no /proc/PID/syscall'
    check 'the cause of missing samples' warns 'no perf events'
    check 'the cause of missing waits' warns 'no /proc/PID/schedstat'
    check 'an exec' prints survived 'collect -O x.er dynamic exec'
    check 'the diagnosis' diagnoses 'states no .*CPU time yes .*between calls no .*the program no .*syscall is missing.*has no perf events'
}

"check_$1"
echo "RESULT $1 $(uname -r), $passed passed, $failed failed"
