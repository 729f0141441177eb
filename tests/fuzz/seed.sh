#!/usr/bin/env bash
# Fills the current folder with seeds/HARNESS/, the experiment seed.er, and a dictionary of words.
# `fuzz` and `analyze` must be in PATH.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
programs=$root/tests/fuzz/programs
mkdir -p seeds/{expression,rc,script,chunk,tables,perf,hiperf,gprofng,pprof,folded,simpleperf,perf_script,speedscope,cpuprofile,unwind,go_table,line_table}
(cd seeds && fuzz --seeds)

fixtures=$root/tests/faults/fixtures
cp -r "$fixtures/1.1/traces" seed.er
for recording in "$fixtures"/*/*/recordings/*; do
    fuzz --tables "$recording" >"seeds/tables/${recording##*/}"
done
fuzz --tables seed.er/recordings/* | sed '/^\[heap.fates/,/^life/d' >seeds/tables/without-fates

analyze -norc -metrics heapallocbytes -export pprof:seeds/pprof/packed -export folded:seeds/folded/plain seed.er >/dev/null 2>&1
zcat seeds/pprof/packed >seeds/pprof/exported
gzip -n <seeds/folded/plain >seeds/folded/packed
printf '\xef\xbb\xbf# saved by hand\r\nmain;_ZN1a1bEv 3\r\n\r\n main ; main;f(int, char) 9223372036854775000\r\n 4' >seeds/folded/saved
printf 'main;a 1.5 2e-3\nmain 0.25 7\n' >seeds/folded/fractions
analyze -norc -export speedscope:seeds/speedscope/exported seeds/folded/fractions >/dev/null 2>&1
cat >seeds/speedscope/evented <<'END'
{"shared":{"frames":[{"name":"a","file":"a.c","line":3},{"name":"b"}]},"profiles":[{"type":"evented","unit":"seconds",
"events":[{"type":"O","frame":0,"at":0},{"type":"O","frame":1,"at":1.5},{"type":"C","frame":1,"at":2},{"type":"C","frame":0,"at":9}]}]}
END
cat >seeds/cpuprofile/tree <<'END'
{"nodes":[{"id":1,"callFrame":{"functionName":"(root)"},"children":[2]},{"id":3,"parent":2,"callFrame":{"functionName":"f"}},
{"id":2,"callFrame":{"functionName":"","url":"file:///a.js","lineNumber":4,"columnNumber":2}}],
"startTime":5,"endTime":900,"samples":[2,3,1],"timeDeltas":[100,-20,300]}
END
printf '%b\n' '# header' 'a b 41/42 [003] 10.5: 250 cycles:u:' '\t11bb leaf+0x4b' '  a.h:3 (inlined)' '\t11bb f(int) (/a (deleted))' '' \
    'a 41 [000] 11.0: PERF_RECORD_LOST lost 12' 'c 41 [001] 12.0: sched:sched_switch: prev=1' >seeds/perf_script/chains
printf '%16s 7 %10d cpu_core/cycles/: %16x main+0x1 (/bin/sh)\n' sh 1000 4096 ls 20 8192 >seeds/perf_script/flat
gzip -n <seeds/hiperf/plain >seeds/hiperf/packed
{ printf %-1024s OHOSPROF && cat seeds/hiperf/plain; } >seeds/hiperf/wrapped

# Its files of packets are padded to 64 KiB. The order is that of importers.c.
cc -g -pthread "$programs/little.c" -o little
gprofng collect app -O recorded.er -F off -a off -p on -H on -i on -s all ./little >/dev/null 2>&1
sed -i 's/hostname="[^"]*"/hostname="elsewhere"/' recorded.er/log.xml # or the C library is read for each input
for file in log.xml map.xml data.frameinfo overview profile heaptrace iotrace synctrace; do
    head -c 12288 "recorded.er/$file" | perl -0777 -pe 's/(\0{64})(\0{4})+$/$1/'
    printf '\n@@@'
done >seeds/gprofng/recorded

small=(-O2 -shared -fPIC -nostdlib '-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16,-e,leaf' "$programs/frames.c")
cc "${small[@]}" -s -o seeds/unwind/indexed
cc "${small[@]}" -s -Wl,--no-eh-frame-hdr -fno-omit-frame-pointer -o seeds/unwind/plain
for version in 3 5; do
    clang "${small[@]}" "-gdwarf-$version" -o lines.so
    objcopy --dump-section ".debug_line=seeds/line_table/dwarf$version" lines.so
done

one_each() {
    split -l 1 -a 4 - "seeds/$1/"
}
{
    sed -n 's/^expression = //p' "$root/tests/expr/cases.ini" |
        sed -E 's/\b(a|ns)\b/TSTAMP/g; s/\b(b|us)\b/NTICK_USEC/g; s/\bc\b/THRID/g'
    sed -n 's/^filter = //p; s/^rc = define x = //p' "$root/tests/metrics/cases.ini" | sed 's/samples/user/g; s/hwc/clock/g'
    sed -n 's/^define [^=]*= //p' "$root/src/metrics/define/builtins.rc"
} | sort -u | awk 'NR % 5 == 0' | one_each expression

cp "$root/examples/pipeline.rc" seeds/rc/example
printf '\xef\xbb\xbfgroup mine title "Mine"\r\ndefine x = e.user \\\r\n / 2 under mine # half\r\ndmetrics e.%%x:i!total\r\n' >seeds/rc/saved
printf '%s\n' 'include <memory>' 'include "input"' >seeds/rc/includes
cat >seeds/rc/macros <<'END'
let BIG = HSIZE >= 64KiB || CALLS(OBJECT("every.*"), (FILE(".*c"), FNAME("m.*")))
define inside(m, f) = (m where FNAME(f) SOME IN STACK) unit bytes under heap
define a = inside(stddev(heap: abs(HSIZE - 9) where BIG), "main") / elapsed
define b = distinct(io: IOFNAME where ERRNO != ENOENT && SYSCALL != SYS_read && EVT_TIME < overall(iotime))
define c = otherwise(sqrt(a), max(floor(log2(b)), 1)) where TSTAMP > 1ms
dmetrics a:b:c
END
settings=('limit 3' 'name short:soname' 'inline off' 'skip ^s.*n$' 'object_hide libc.so.6,everything' 'tree_depth 2'
    'tree_threshold 1.5' 'printmode :' 'dcc hex:threshold=10' 'compare delta' 'en_desc =every.*' 'dsort -e.user'
    'indxobj_define Half "TSTAMP / 500" "halves"' 'plumbing on')
printf '%s\n' "${settings[@]}" 'pathmap /a /b' 'addpath /a:/b' | one_each rc
for setting in "${settings[@]}" 'metrics ei.%+user:name:size' 'sort -i.total' 'filters THRID == 1' 'thread_select 1:1-2,4' \
    'sample_select all' 'compare_by THRID' 'define x = user / total'; do
    printf '%s\n' "$setting" functions >"seeds/script/${setting%% *}"
done
printf '%s\n' 'csingle main 1' 'cappend spin' crmfirst calltree 'fsingle spin' 'source main' 'disasm spin' >seeds/script/code
printf '%s\n' 'by MSTATE, THRID' 'check user < 1s' 'explain user' 'header 1' 'help sort' 'sample_detail 1' quit >seeds/script/other

{
    analyze -norc -describe -metric_list seed.er 2>/dev/null
    analyze -help
    cat "$root/docs/language.md"
} | grep -oE '\b[A-Z][A-Z_]{2,}\b|^ +-?[a-z_]+|[a-z_]+[(]' | tr -d ' -' | sort -u | sed 's/.*/"&"/' >words
