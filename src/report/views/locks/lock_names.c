#include "report/views/locks/lock_names.h"

#include <inttypes.h>
#include <string.h>

const char *rk_lock_kind(int64_t type)
{
    static const char *const kinds[] = {"signal", "semaphore", "futex",     "mutex",   "rwlock",
                                        "rwlock", "condition", "semaphore", "barrier", "join"};
    uint64_t index = (uint64_t)type - RK_LOCK_OF_SIGNAL;
    return index < G_N_ELEMENTS(kinds) ? kinds[index] : "other";
}

const char *rk_lock_section_title(bool is_idle)
{
    return is_idle ? "Idle waiting: for a condition, a semaphore, a barrier or a thread's end"
                   : "Contention: waiting for a lock that another thread holds";
}

char *rk_lock_name(const RkCatalog *catalog, RkText symbol, uint64_t address)
{
    return symbol ? g_strdup(rk_catalog_text(catalog, symbol)) : g_strdup_printf("0x%" PRIx64, address);
}

bool rk_is_runtime_frame(const RkShownFrame *frame)
{
    return rk_frame_is_runtime(frame) || strstr(frame->file, "/c++/") || g_str_has_prefix(frame->object, "libgp-");
}
