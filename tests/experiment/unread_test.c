// Formats that are refused by name.
#include "experiment/fixtures.h"
#include "support/programs.h"

static const struct {
    const char *tool; // that makes the file, or NULL
    const char *command;
    const char *message;
} files[] = {
    {NULL, "echo 'a;b 1' | analyze -export callgrind:file -",
     "file is a callgrind or cachegrind profile, which is not read"},
    {"valgrind", "valgrind -q --tool=cachegrind --cachegrind-out-file=file true", "callgrind or cachegrind"},
    {"valgrind", "valgrind -q --tool=massif --massif-out-file=file true", "a massif profile"},
    {"cc", "echo 'int main(void) {}' | cc -pg -xc - && ./a.out && mv gmon.out file", "a gprof profile"},
    {"node", "node --heap-prof --heap-prof-name=file -e 1", "a V8 heap profile"},
    {"zstd", "printf 'v 10400 3\\nX ./app\\n' | zstd > file", "convert it with `heaptrack_print -f FILE"},
    {"zstd", "echo 'a;b 1' | zstd > file", "convert it with `zstdcat"},
    {NULL, "printf 'v 10400 3\\nx 5 ./app\\n' | gzip > file", "a heaptrack recording"},
    {NULL, "printf '\\357\\273\\277# callgrind format\\r\\ncreator: a 3.19\\r\\n' > file", "callgrind or cachegrind"},
    {NULL, "printf '%16s %5d %10d \\n' app 7 1000 app 7 1000 > file", "`perf script -F +time,+event`"},
    {NULL, "printf 'app  7 \\n\\t    1139 main\\n\\n' > file", "neither a time nor an event"},
    {NULL, "printf 'FLR\\0\\0\\2\\0\\1' > file", "Java Flight Recorder"},
    {NULL, "printf '\\4\\42\\115\\30\\100\\100\\300\\20\\0\\0\\0\\360memray\\0' > file", "a memray capture"},
    {NULL, "echo 'heap profile: 1: 8 [2: 16] @ heap/1048576' > file", "convert it with `pprof -proto"},
    {NULL, "printf 'goroutine profile: total 4\\n1 @ 0x43 0x44\\n' > file", "pprof's old text forms"},
    {NULL, "perl -e 'print pack \"Q*\", 0, 3, 0, 10000, 0' > file", "pprof's old binary form"},
    {NULL, "echo '{\"traceEvents\": [{\"nodes\": [{\"callFrame\": {}}]}]}' > file", "a trace in Chrome's JSON"},
};

START_TEST(a_known_format_is_named)
{
    if (files[_i].tool && !has_program(files[_i].tool))
        return;
    shell(files[_i].command);
    g_autofree char *message = refusal("file");
    assert_contains(message, files[_i].message);
}
END_TEST

void add_unread_tests(Suite *suite)
{
    tcase_add_loop_test(test_case_new(suite, "unread formats"), a_known_format_is_named, 0, G_N_ELEMENTS(files));
}
