#include "collect/agent/openmp/runtimes.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_RUNTIMES = 32, MAX_CALLERS = 1024 };

#define NAME(name, ...) #name,
static const char *const names[RK_CALLS] = {RK_WRAPPED_CALLS(NAME)};

// Both lists only grow, and an entry counts once its last field is set. Threads that race may each add one.
typedef struct {
    RkRuntimeCalls calls;
    void *_Atomic handle;
} Runtime;

typedef struct {
    struct dl_find_object object;
    const RkRuntimeCalls *_Atomic runtime;
} Caller;

static Runtime runtimes[MAX_RUNTIMES];
static Caller callers[MAX_CALLERS];
static _Atomic size_t runtime_count, caller_count;

// What the program was started with comes first for every caller.
static RkRuntimeCalls initial;

RK_THREAD_LOCAL const RkRuntimeCalls *rk_region_runtime;

static struct link_map *object_at(const void *address)
{
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

void *rk_look_up(void *handle, const char *name)
{
    void *address = dlsym(handle, name);
    if (!address) {
        dlerror();
        dlerror(); // frees it
    }
    return object_at(address) == object_at(&initial) ? NULL : address;
}

static void fill(RkRuntimeCalls *runtime, void *handle)
{
    runtime->is_llvms = rk_look_up(handle, "__kmpc_fork_call");
    for (RkCall call = 0; call < RK_CALLS; call++)
        runtime->functions[call] = rk_look_up(handle, names[call]);
}

__attribute__((constructor)) static void find_initial_runtime(void)
{
    if (rk_look_up(RTLD_NEXT, "omp_set_lock"))
        fill(&initial, RTLD_NEXT);
}

// The definition in a library or in those that it needs.
static void *find_from(const char *library, RkCall call)
{
    void *handle = *library ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *address = handle ? rk_look_up(handle, names[call]) : NULL;
    if (handle)
        dlclose(handle);
    return address;
}

static bool was_loaded_before(const struct link_map *one, const struct link_map *other)
{
    while (other && other != one)
        other = other->l_prev;
    return other != NULL;
}

// As the loader bound the caller's other calls: to what was global when it came, or else to what it needs.
static void *find_definition(RkCall call, const struct link_map *caller)
{
    void *global = rk_look_up(RTLD_NEXT, names[call]);
    if (!caller || (global && was_loaded_before(object_at(global), caller)))
        return global;
    return find_from(caller->l_name, call) ?: global;
}

// After a tail call, the caller may be anything.
static void *find_anywhere(RkCall call)
{
    void *address = NULL;
    for (const struct link_map *object = object_at(&initial); object && !address; object = object->l_next)
        address = find_from(object->l_name, call);
    if (address)
        return address;
    // The program has called a wrapper only because it found one, as through a weak symbol.
    void *handle = dlopen("libgomp.so.1", RTLD_LAZY);
    return handle ? rk_look_up(handle, names[call]) : NULL;
}

// The handle is never closed, so that the functions stay where they are.
static const RkRuntimeCalls *runtime_at(const void *definition)
{
    void *handle = definition ? dlopen(object_at(definition)->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!handle)
        return NULL;
    for (Runtime *runtime = runtimes; runtime < runtimes + MAX_RUNTIMES; runtime++)
        if (runtime->handle == handle)
            return &runtime->calls;
    RkRuntimeCalls calls;
    fill(&calls, handle);
    size_t index = runtime_count++;
    Runtime *runtime = index < MAX_RUNTIMES ? &runtimes[index] : rk_map_private(sizeof *runtime);
    if (!runtime)
        return NULL;
    runtime->calls = calls;
    runtime->handle = handle;
    return &runtime->calls;
}

static const RkRuntimeCalls *recall(RkCall call, const struct dl_find_object *object)
{
    for (size_t i = 0, count = caller_count; i < count && i < MAX_CALLERS; i++) {
        const RkRuntimeCalls *runtime = callers[i].runtime;
        const struct dl_find_object *known = &callers[i].object;
        if (runtime && known->dlfo_link_map == object->dlfo_link_map && known->dlfo_map_end == object->dlfo_map_end &&
            known->dlfo_eh_frame == object->dlfo_eh_frame && runtime->functions[call])
            return runtime;
    }
    return NULL;
}

static const RkRuntimeCalls *meet_caller(RkCall call, const struct dl_find_object *object)
{
    int error = errno;
    const RkRuntimeCalls *runtime = runtime_at(find_definition(call, object->dlfo_link_map) ?: find_anywhere(call));
    if (!runtime) {
        dprintf(STDERR_FILENO, "symbol lookup error: undefined symbol: %s\n", names[call]);
        _exit(127);
    }
    size_t index = caller_count++;
    if (index < MAX_CALLERS) {
        callers[index].object = *object;
        callers[index].runtime = runtime;
    }
    errno = error;
    return runtime;
}

const RkRuntimeCalls *rk_find_runtime(RkCall call, const void *caller)
{
    if (initial.functions[call])
        return &initial;
    struct dl_find_object object;
    if (_dl_find_object((void *)caller, &object) != 0)
        object = (struct dl_find_object){0};
    // A body that ends with a jump seems to call from here.
    if (rk_region_runtime && rk_region_runtime->functions[call] && object.dlfo_link_map == object_at(&initial))
        return rk_region_runtime;
    return recall(call, &object) ?: meet_caller(call, &object);
}

// A hidden stand-in, like those in newer_libc.c. The agents have a wrapper instead.
void *dlopen(const char *path, int flags)
{
    __typeof__(&dlopen) next = rk_find_next("dlopen", NULL);
    return next ? next(path, flags) : NULL;
}
