// Prints a ReckonCounters. Numbers are whole or have a point, whatever the program's locale.
#include "collect/shared/syscall.h"
#include "libreckon/counters.h"

#include <inttypes.h>
#include <string.h>

enum { CELL_SIZE = 48, NARROWEST_COLUMN = 14 };

static const char *const suffixes[] = {
    [RK_COUNTS_NUMBER] = "", [RK_COUNTS_BYTES] = " (B)", [RK_COUNTS_NANOSECONDS] = " (s)"};

static int characters_in(const char *name)
{
    int count = 0;
    for (; *name; name++)
        count += (*name & 0xc0) != 0x80;
    return count;
}

static void print_name(FILE *stream, const char *name, int width)
{
    for (const char *at = name; *at; at++)
        putc((unsigned char)*at < ' ' || *at == 0x7f ? '?' : *at, stream);
    fprintf(stream, "%*s", width - characters_in(name), "");
}

static void print_cell(FILE *stream, const RkOwnCounter *counter, const char *text)
{
    int width = (int)(strlen(counter->name) + strlen(suffixes[counter->unit]));
    fprintf(stream, "  %*s", width > NARROWEST_COLUMN ? width : NARROWEST_COLUMN, text);
}

static void print_value(FILE *stream, const RkOwnCounter *counter, int64_t value)
{
    char text[CELL_SIZE] = "-";
    if (value != RK_SNAP_MISSING && counter->unit == RK_COUNTS_NANOSECONDS)
        snprintf(text, sizeof text, "%" PRId64 ".%06" PRId64, value / RK_SECOND, value % RK_SECOND / RK_MICROSECOND);
    else if (value != RK_SNAP_MISSING)
        snprintf(text, sizeof text, "%" PRId64, value);
    print_cell(stream, counter, text);
}

void rk_counters_print(const ReckonCounters *counters, FILE *stream)
{
    static const char heading[] = "snapshot";
    int width = characters_in(heading);
    for (size_t i = 0; i < counters->snapshot_count; i++)
        if (characters_in(counters->snapshots[i]->name) > width)
            width = characters_in(counters->snapshots[i]->name);

    print_name(stream, heading, width);
    for (size_t column = 0; column < counters->counter_count; column++) {
        const RkOwnCounter *counter = &counters->counters[column];
        char text[CELL_SIZE];
        snprintf(text, sizeof text, "%s%s", counter->name, suffixes[counter->unit]);
        print_cell(stream, counter, text);
    }
    putc('\n', stream);
    for (size_t row = 0; row < counters->snapshot_count; row++) {
        print_name(stream, counters->snapshots[row]->name, width);
        for (size_t column = 0; column < counters->counter_count; column++)
            print_value(stream, &counters->counters[column], rk_own_snapshot_value(counters->snapshots[row], column));
        putc('\n', stream);
    }
}
