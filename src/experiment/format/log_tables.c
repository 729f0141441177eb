#include "experiment/format/log_tables.h"

#include "base/idioms.h"

#include <glib.h>

#define TEXT RK_TABLE_TEXTS
#define NUMBER RK_TABLE_NONE

const RkLogTable rk_tables[RK_TABLES] = {
    [RK_TABLE_ORIGINS] = {"origins",
                          {"clock", "date", "host", "rank", "ranks"},
                          {NUMBER, NUMBER, TEXT, NUMBER, NUMBER}},
    [RK_TABLE_FACTS] = {"facts", {"key", "title", "value"}, {TEXT, TEXT, TEXT}},
    [RK_TABLE_WARNINGS] = {"warnings", {"key", "sentence"}, {TEXT, TEXT}},
    [RK_TABLE_FEATURES] = {"features", {"name"}, {TEXT}},
    [RK_TABLE_COUNTERS] = {"counters", {"name", "title", "unit"}, {TEXT, TEXT, TEXT}},
    [RK_TABLE_COLUMNS] = {"columns", {"file", "name"}, {TEXT, TEXT}},
    [RK_TABLE_OBJECTS] = {"objects", {"path", "build_id", "size", "modified"}, {TEXT, TEXT, NUMBER, NUMBER}},
    [RK_TABLE_SITES] = {"sites", {"object", "address", "name"}, {RK_TABLE_OBJECTS, NUMBER, TEXT}},
    [RK_TABLE_FRAMES] = {"frames",
                         {"site", "symbol", "file", "entry", "size", "line_file", "line"},
                         {RK_TABLE_SITES, TEXT, TEXT, NUMBER, NUMBER, TEXT, NUMBER}},
    [RK_TABLE_STACKS] = {"stacks", {"parent", "site"}, {RK_TABLE_STACKS, RK_TABLE_SITES}},
    [RK_TABLE_SOURCES] = {"sources",
                          {"path", "copy", "size", "modified", "checksum"},
                          {TEXT, TEXT, NUMBER, NUMBER, NUMBER}},
    [RK_TABLE_PROCESSES] = {"processes",
                            {"pid", "parent_pid", "name", "command_line", "time"},
                            {NUMBER, NUMBER, TEXT, TEXT, NUMBER}},
    [RK_TABLE_PROCESS_TITLES] = {"process_titles", {"process", "title"}, {RK_TABLE_PROCESSES, TEXT}},
    [RK_TABLE_PROCESS_ENDS] = {"process_ends", {"process", "time"}, {RK_TABLE_PROCESSES, NUMBER}},
    [RK_TABLE_THREADS] = {"threads", {"process", "tid", "name", "time"}, {RK_TABLE_PROCESSES, NUMBER, TEXT, NUMBER}},
    [RK_TABLE_THREAD_NAMES] = {"thread_names", {"thread", "name"}, {RK_TABLE_THREADS, TEXT}},
    [RK_TABLE_THREAD_ENDS] = {"thread_ends", {"thread", "time"}, {RK_TABLE_THREADS, NUMBER}},
    [RK_TABLE_SPLICES] = {"seams", {"stack"}, {RK_TABLE_STACKS}},
    [RK_TABLE_INTERVALS] = {"intervals", {"thread", "time", "name", "last"}, {RK_TABLE_THREADS, NUMBER, TEXT, NUMBER}},
    [RK_TABLE_COLLECTIONS] = {"collections", {"process", "time", "duration"}, {RK_TABLE_PROCESSES, NUMBER, NUMBER}},
    [RK_TABLE_GAPS] = {"gaps", {"process", "type", "extent", "reason"}, {RK_TABLE_PROCESSES, TEXT, NUMBER, TEXT}},
    [RK_TABLE_EXITS] = {"exits", {"code", "signal"}, {NUMBER, NUMBER}},
    [RK_TABLE_EXTENTS] = {"extents", {"file", "end", "rows"}, {TEXT, NUMBER, NUMBER}},
    [RK_TABLE_COMMITS] = {"commits", {"time", "lost", "stage", "cut_short"}, {NUMBER, NUMBER, NUMBER, TEXT}},
};

size_t rk_table_width(RkTableId table)
{
    return g_strv_length(rk_unconst(rk_tables[table].columns));
}

RkTableId rk_table_find(const char *name)
{
    // Backwards, since a long log is mostly extents and commits.
    for (int table = RK_TABLES - 1; table >= 0; table--)
        if (g_str_equal(rk_tables[table].name, name))
            return table;
    return RK_TABLES;
}

static const char *const unit_names[] = {
    [RK_VALUE_NUMBER] = "count",
    [RK_VALUE_BYTES] = "bytes",
    [RK_VALUE_NANOSECONDS] = "ns",
    [RK_VALUE_MICROSECONDS] = "us",
};

const char *rk_counter_unit_name(RkValueKind kind)
{
    g_assert(kind < G_N_ELEMENTS(unit_names));
    return unit_names[kind];
}

RkValueKind rk_counter_unit_kind(const char *name)
{
    for (RkValueKind kind = 0; kind < G_N_ELEMENTS(unit_names); kind++)
        if (g_str_equal(unit_names[kind], name))
            return kind;
    return RK_VALUE_NUMBER;
}
