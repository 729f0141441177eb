#include "collect/shared/readings.h"

#include "collect/shared/syscall.h"

#include <fcntl.h>
#include <stddef.h>
#include <sys/resource.h>

enum { BUFFER_SIZE = 1536, KEY_SIZE = 32 };

// The number on the line that starts with `key` and a colon.
typedef struct {
    const char *key;
    int64_t *value;
    int64_t scale;
} Field;

// Lines may be of any length, as a user's list of groups is, so they are not kept whole.
typedef struct {
    const Field *fields;
    size_t count, found;
    char key[KEY_SIZE];
    size_t key_size;
    bool in_value;
    const Field *field; // that the line gives, or NULL
    int64_t number;
} Parser;

static const Field *find_field(const Parser *parser)
{
    for (const Field *field = parser->fields; field < parser->fields + parser->count; field++) {
        size_t at = 0;
        while (at < parser->key_size && field->key[at] == parser->key[at])
            at++;
        if (at == parser->key_size && !field->key[at])
            return field;
    }
    return NULL;
}

static void parse(Parser *parser, char letter)
{
    if (letter == '\n') {
        if (parser->field)
            *parser->field->value = parser->number * parser->field->scale;
        parser->found += parser->field != NULL;
        parser->field = NULL;
        parser->in_value = false;
        parser->key_size = parser->number = 0;
    } else if (parser->in_value) {
        if (parser->field && letter >= '0' && letter <= '9')
            parser->number = parser->number * 10 + letter - '0';
    } else if (letter == ':') {
        parser->in_value = true;
        parser->field = find_field(parser);
    } else if (letter > ' ' && parser->key_size < KEY_SIZE) {
        parser->key[parser->key_size++] = letter;
    }
}

static bool read_open_fields(RkReading *reading, long fd, const Field *fields, size_t count)
{
    Parser parser = {.fields = fields, .count = count};
    char text[BUFFER_SIZE];
    for (long size, offset = 0; parser.found < count && (size = RK_SYSCALL(pread64, fd, text, sizeof text, offset)) > 0;
         offset += size) {
        reading->bytes_used += size;
        for (long i = 0; i < size && parser.found < count; i++)
            parse(&parser, text[i]); // NOLINT(clang-analyzer-core.CallAndMessage): the kernel has filled it
    }
    return parser.found == count;
}

static bool read_fields(RkReading *reading, const char *path, const Field *fields, size_t count)
{
    long fd = RK_SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool has_all = read_open_fields(reading, fd, fields, count);
    RK_SYSCALL(close, fd);
    return has_all;
}

void rk_reading_init(RkReading *reading)
{
    *reading = (RkReading){0};
    for (size_t i = 0; i < RK_SNAP_COUNTERS; i++)
        reading->values[i] = RK_SNAP_MISSING;
    for (size_t i = 0; i < RK_IO_COUNTERS; i++)
        reading->thread_io[i] = RK_SNAP_MISSING;
}

static int64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * RK_SECOND + time.tv_usec * RK_MICROSECOND;
}

void rk_read_own_usage(RkReading *reading)
{
    struct rusage own = {0}, children = {0};
    rk_clock(CLOCK_THREAD_CPUTIME_ID); // brings the caller's time up to date, which is otherwise as of the last tick
    if (RK_SYSCALL(getrusage, RUSAGE_SELF, &own) < 0)
        return;
    RK_SYSCALL(getrusage, RUSAGE_CHILDREN, &children);
    reading->has_waited = children.ru_minflt > 0;
    reading->values[RK_SNAP_UTIME] = nanoseconds(own.ru_utime);
    reading->values[RK_SNAP_STIME] = nanoseconds(own.ru_stime);
    reading->values[RK_SNAP_MINFLT] = own.ru_minflt;
    reading->values[RK_SNAP_MAJFLT] = own.ru_majflt;
    reading->values[RK_SNAP_NVCSW] = own.ru_nvcsw;
    reading->values[RK_SNAP_NIVCSW] = own.ru_nivcsw;
}

void rk_read_memory(RkReading *reading, const char *path)
{
    int64_t *values = reading->values;
    const Field fields[] = {{"VmPeak", &values[RK_SNAP_VMPEAK], 1024},
                            {"VmSize", &values[RK_SNAP_VMSIZE], 1024},
                            {"VmHWM", &values[RK_SNAP_RSSPEAK], 1024},
                            {"VmRSS", &values[RK_SNAP_RSS], 1024}};
    read_fields(reading, path, fields, sizeof fields / sizeof *fields);
}

// From `path`, or else from `fd`.
static void read_io_counters(RkReading *reading, const char *path, int fd, int64_t io[RK_IO_COUNTERS])
{
    const Field fields[RK_IO_COUNTERS] = {
        {"rchar", io, 1}, {"wchar", io + 1, 1}, {"read_bytes", io + 2, 1}, {"write_bytes", io + 3, 1}};
    int64_t used = reading->bytes_used;
    if (path ? read_fields(reading, path, fields, RK_IO_COUNTERS)
             : read_open_fields(reading, fd, fields, RK_IO_COUNTERS))
        io[0] -= used;
}

void rk_read_io(RkReading *reading, const char *path)
{
    read_io_counters(reading, path, -1, &reading->values[RK_SNAP_BYTESREAD]);
}

void rk_read_open_io(RkReading *reading, int fd)
{
    read_io_counters(reading, NULL, fd, &reading->values[RK_SNAP_BYTESREAD]);
}

void rk_read_thread_io(RkReading *reading, const char *path)
{
    read_io_counters(reading, path, -1, reading->thread_io);
}

bool rk_read_sched(RkReading *reading, const char *path, RkScheduling *thread)
{
    const Field fields[] = {{"se.nr_migrations", &thread->migrations, 1},
                            {"nr_voluntary_switches", &thread->voluntary_switches, 1},
                            {"nr_involuntary_switches", &thread->involuntary_switches, 1}};
    return read_fields(reading, path, fields, sizeof fields / sizeof *fields);
}
