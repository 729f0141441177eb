#!/usr/bin/env bash
# Reads the tarball of scripts/bundle, and has an ordinary user unpack it and profile the base system's programs.
set -euo pipefail
((EUID != 0)) || exec setpriv --reuid=65534 --regid=65534 --clear-groups "$0"

HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
cd
tar -xz
top="$HOME/any where"
mv reckon-* "$top"
PATH=$top/bin:$PATH
set -x

# Each library is the tarball's or glibc's own, and has its licence.
(! ldd "$top"/bin/* "$top"/lib/reckon/bundled/* | grep -F '=>' | grep -vF "$top" |
    grep -vE '^\slib(c|m|dl|pthread|resolv|rt)\.so')
licences=$top/share/doc/reckon/licences
for library in "$top"/lib/reckon/bundled/*; do
    test -f "$licences/$(awk -v name="${library##*/}" '$1 == name { print $2 }' "$licences/README")"
done

collect -o all.er -H on -i on -s on sh -c 'sleep 0.5; head -c 100000000 /dev/zero | md5sum; cat /proc/self/maps >maps'
grep -q libreckon maps
(! grep bundled maps)
analyze -check 'i.sleep("nanosleep") > 0.45 && i.user("__libc_start_main") > 0.05 && heapalloccnt > 0' all.er
analyze -filters 'PROCNAME == "head"' -check 'iowritebytes == 100000000' all.er
analyze -disasm __libc_start_main all.er | grep -E 'call|blr' >/dev/null
analyze -html report.html -export sqlite:all.db all.er
test -s report.html -a -s all.db
