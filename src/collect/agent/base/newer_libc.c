// The agent's own, hidden, stand-ins for the functions that it calls and that glibc 2.6 did not have in libc itself.
// To import one would tie the agent to a symbol version, and the loader would refuse to start any program that runs
// on an older glibc, as one in a chroot may. Before 2.34 most are in libdl or libpthread, if the program has those.
#include "collect/agent/base/agent.h"

#include <errno.h>
#include <semaphore.h>

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STAND_IN(type, function, parameters, arguments, without)                \
    RK_DECLARE_NEXT(function);                                                  \
    type function parameters                                                    \
    {                                                                           \
        return RK_HAS_NEXT(function) ? RK_NEXT(function) arguments : (without); \
    }

// NOLINTEND(bugprone-macro-parentheses)

// Without libdl no library is private, and the only handles are the loader's link maps.
static void *find_without_libdl(void *handle, const char *name)
{
    if (handle == RTLD_NEXT)
        return rk_find_next(name, NULL);
    if (handle != RTLD_DEFAULT)
        return rk_find_symbol(handle, name, NULL);
    void *address = NULL;
    for (const struct link_map *object = _r_debug.r_map; object && !address; object = object->l_next)
        address = rk_find_symbol(object, name, NULL);
    return address;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *), void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

// clang-format off
STAND_IN(unsigned long, getauxval, (unsigned long type), (type), 0)
STAND_IN(void *, dlsym, (void *handle, const char *name), (handle, name), find_without_libdl(handle, name))
STAND_IN(int, dlclose, (void *handle), (handle), -1)
STAND_IN(char *, dlerror, (void), (), NULL)
STAND_IN(int, dladdr, (const void *address, Dl_info *info), (address, info), 0)
STAND_IN(int, dladdr1, (const void *address, Dl_info *info, void **more, int flags), (address, info, more, flags), 0)
STAND_IN(int, pthread_key_create, (pthread_key_t *key, void (*destructor)(void *)), (key, destructor), ENOSYS)
STAND_IN(int, pthread_setspecific, (pthread_key_t key, const void *value), (key, value), ENOSYS)
STAND_IN(int, pthread_attr_getstacksize, (const pthread_attr_t *attributes, size_t *size), (attributes, size), ENOSYS)
STAND_IN(int, pthread_tryjoin_np, (pthread_t thread, void **value), (thread, value), EBUSY)
STAND_IN(int, sem_trywait, (sem_t *semaphore), (semaphore), -1)
STAND_IN(void, pthread_testcancel, (void), (), (void)0)
STAND_IN(void, _pthread_cleanup_push, (struct _pthread_cleanup_buffer *buffer, void (*routine)(void *), void *argument),
         (buffer, routine, argument), (void)0)
STAND_IN(void, _pthread_cleanup_pop, (struct _pthread_cleanup_buffer *buffer, int execute), (buffer, execute), (void)0)
// clang-format on
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
