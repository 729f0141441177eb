#include "experiment/import/unread.h"

#include "experiment/import/lines.h"

#include <zstd.h>

#define JSON_OBJECT "^\\s*\\{\\s*"
#define PPROF "pprof -proto PROGRAM FILE > out.pb.gz"

// These are tried before the importers, so none may match a file that one of those reads.
static const RkUnreadFormat formats[] = {
    {"a Java Flight Recorder (JFR) file", "jfrconv -o collapsed FILE out.folded", "^FLR\\x00"},
    {"a heaptrack recording", "heaptrack_print -f FILE -F out.folded", "^v [0-9a-f]+( [0-9a-f]+)?\\r?\\n[xXI] "},
    {"a memray capture", NULL, "^(\\x04\\x22\\x4d\\x18.{0,32})?memray\\x00"},
    {"a callgrind or cachegrind profile", NULL,
     "^(# callgrind format|(?:(?:#[^\\n]*+|[a-z]+: [^\\n]*+)?\\r?\\n){0,64}events: )"},
    {"a massif profile", NULL, "^desc: [^\\n]*\\ncmd: [^\\n]*\\ntime_unit: "},
    {"a profile in one of pprof's old text forms", PPROF,
     "^(heap profile: *\\d+:|\\w+ profile: total \\d|--- (contention|mutex|threadz|heapz|growthz|symbol)\\b)"},
    {"a CPU profile in pprof's old binary form, as gperftools writes it", PPROF,
     "^(\\x00{8}\\x03\\x00{15}|\\x00{4}\\x03\\x00{7})"},
    {"a jemalloc heap profile", "jeprof --collapsed PROGRAM FILE > out.folded", "^heap_v2/\\d+\\r?\\n"},
    {"the text of `perf script` with neither a time nor an event", "perf script -F +time,+event",
     "^(((?= )[^;:\\n]{15}[^ ;:\\n] +\\d+[ /][^;:\\n]*\\n){2}|[^;:\\n]+ \\d+ *\\r?\\n\\t *[0-9a-f]+\\s)"},
    {"a gprof profile", NULL, "^gmon\\x01\\x00"},
    {"a .NET trace", "dotnet-trace convert --format Speedscope FILE", "^Nettrace[\\x00\\x14]"},
    {"the output of `simpleperf report-sample --protobuf`, not its perf.data", NULL, "^SIMPLEPERF\\x01\\x00"},
    {"a log of V8's --prof, not the .cpuprofile of --cpu-prof", NULL, "^v8-version,\\d"},
    {"a V8 heap profile, or a .cpuprofile in the form from before 2017", NULL, JSON_OBJECT "\"head\"\\s*:\\s*\\{"},
    {"a V8 heap snapshot", NULL, JSON_OBJECT "\"snapshot\"\\s*:\\s*\\{"},
    {"a Firefox Profiler file", NULL, JSON_OBJECT "\"meta\"\\s*:\\s*\\{.*\"interval\"\\s*:"},
    {"a trace in Chrome's JSON", NULL, "(" JSON_OBJECT ".*\"traceEvents\"|^\\s*\\[\\s*\\{.*\"ph\")\\s*:"},
    {"packed with zstd", "zstdcat FILE > out", "^\\x28\\xb5\\x2f\\xfd"},
    {"packed with xz", "xzcat FILE > out", "^\\xfd7zXZ\\x00"},
    {"packed with bzip2", "bzcat FILE > out", "^BZh\\d1AY&SY"},
};

static const RkUnreadFormat *find_format(const char *bytes, size_t size)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autoptr(GRegex) regex = g_regex_new(formats[i].pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
        if (g_regex_match_full(regex, bytes, (gssize)size, 0, G_REGEX_MATCH_ANCHORED, NULL, NULL))
            return &formats[i];
    }
    return NULL;
}

// heaptrack packs its files so.
static const RkUnreadFormat *find_within_zstd(const RkImportFile *file)
{
    char start[256];
    ZSTD_outBuffer out = {start, sizeof start, 0};
    ZSTD_DStream *stream = ZSTD_createDStream();
    if (stream)
        ZSTD_decompressStream(stream, &out, &(ZSTD_inBuffer){file->head, file->head_size, 0});
    ZSTD_freeDStream(stream);
    return find_format(start, out.pos);
}

const RkUnreadFormat *rk_unread_format(const RkImportFile *file)
{
    size_t mark = rk_byte_order_mark_size(file->head);
    const RkUnreadFormat *format = find_format(file->head + mark, file->head_size - mark);
    return format && strstr(format->name, "zstd") ? find_within_zstd(file) ?: format : format;
}
