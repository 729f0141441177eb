// Says whose a block is where the same stack may allocate for the runtime or for the program.
#include "collect/agent/base/linking.h"
#include "collect/agent/heap/allocator.h"

#include <stdio.h>
#include <stdlib.h>

#define OWNED_BY(owner, call)               \
    ({                                      \
        RkHeapOwner before = rk_heap_owner; \
        rk_heap_owner = (owner);            \
        int result = (call);                \
        rk_heap_owner = before;             \
        result;                             \
    })

// A stream's buffers go with it, and only the three standard streams are not the program's to close. glibc allocates
// them through these slots of its tables of stream functions, which have been in its binary interface since 2.1.
enum { PUSH_BACK_SLOT = 6, ALLOCATE_SLOT = 13 };

typedef struct {
    int (*push_back)(FILE *, int);
    int (*allocate)(FILE *);
} Allocators;

static Allocators narrow, wide;
static const FILE *standard[3];

static RkHeapOwner owner_of(const FILE *stream)
{
    return stream == standard[0] || stream == standard[1] || stream == standard[2] ? RK_OWNER_RUNTIME : rk_heap_owner;
}

static int push_back_narrow(FILE *stream, int character)
{
    return OWNED_BY(owner_of(stream), narrow.push_back(stream, character));
}

static int push_back_wide(FILE *stream, int character)
{
    return OWNED_BY(owner_of(stream), wide.push_back(stream, character));
}

static int allocate_narrow(FILE *stream)
{
    return OWNED_BY(owner_of(stream), narrow.allocate(stream));
}

static int allocate_wide(FILE *stream)
{
    return OWNED_BY(owner_of(stream), wide.allocate(stream));
}

static void divert_table(const char *name, Allocators *real, Allocators wrappers)
{
    void **table = dlsym(RTLD_NEXT, name);
    if (!table)
        return;
    *real = (Allocators){table[PUSH_BACK_SLOT], table[ALLOCATE_SLOT]};
    void *slots[ALLOCATE_SLOT + 1];
    __builtin_memcpy(slots, table, sizeof slots);
    slots[PUSH_BACK_SLOT] = wrappers.push_back;
    slots[ALLOCATE_SLOT] = wrappers.allocate;
    rk_overwrite(table, slots, sizeof slots);
}

static void start_owners(bool is_forked)
{
    if (is_forked || !rk_traces(RK_TRACE_HEAP))
        return;
    standard[0] = stdin;
    standard[1] = stdout;
    standard[2] = stderr;
    divert_table("_IO_file_jumps", &narrow, (Allocators){push_back_narrow, allocate_narrow});
    divert_table("_IO_wfile_jumps", &wide, (Allocators){push_back_wide, allocate_wide});
}
RK_AT_START(start_owners);

// setenv never frees a string. The environment needs one for each variable, and each further one leaks.
enum { MOST_VARIABLES = 1024 };

RK_DECLARE_NEXT(setenv);

static _Atomic uint64_t variables[MOST_VARIABLES]; // hashes of the names that have been set
static _Atomic size_t variable_count;

static bool is_first_value(const char *name)
{
    uint64_t hash = 0;
    for (; *name; name++)
        hash = rk_split_mix(hash + (uint8_t)*name);
    for (size_t i = 0; i < variable_count && i < MOST_VARIABLES; i++)
        if (variables[i] == hash)
            return false;
    size_t index = variable_count++;
    if (index < MOST_VARIABLES)
        variables[index] = hash;
    return index < MOST_VARIABLES;
}

RK_EXPORT int setenv(const char *name, const char *value, int replaces)
{
    const char *volatile given = name; // the header promises a name, though libc lets it be missing
    bool leaks = rk_traces(RK_TRACE_HEAP) && given && (replaces || !getenv(name)) && !is_first_value(name);
    return OWNED_BY(leaks ? RK_OWNER_PROGRAM : rk_heap_owner, RK_NEXT(setenv)(name, value, replaces));
}
