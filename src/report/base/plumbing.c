#include "report/base/plumbing.h"

#include <string.h>

// A plain name such as `read` may be anybody's, so those count only in the library that they belong to.
#define C_LIBRARY "^(libc|libpthread|librt|libdl|ld-linux.*|ld-musl.*|linux-vdso)(-[0-9.]+)?\\.so|^\\[vdso\\]"
#define CXX_LIBRARY "^(libstdc\\+\\+|libc\\+\\+|libc\\+\\+abi)\\.so"

// These compute something that was asked for by name, and so are worth a row.
#define C_WORK "_*(GI_+)?(mem|str|stp|w(cs|mem)|[qm]sort|bsearch|re_|reg(ex|comp)|.*printf|.*scanf|s?rand|gconv|iconv)"

typedef struct {
    RkPlumbingLevel level;
    const char *object; // or NULL for any
    const char *name;   // matches at its start
} Rule;

static const Rule rules[] = {
    // C and C++
    {RK_PLUMBING_WRAPPERS, NULL, "operator (new|delete)\\b"},
    {RK_PLUMBING_WRAPPERS, NULL, "(std|__gnu_cxx)::(__1::)?(pmr::)?\\w*(allocat|_resource)"},
    {RK_PLUMBING_WRAPPERS, NULL, "std::.*::_[MS]_(allocate\\w*|create|create_storage|get_node)(<.*>)?$"},
    {RK_PLUMBING_WRAPPERS, NULL, "std::(__1::)?\\w*(mutex|_lock|lock_guard|condition_variable|__condvar|futex)\\w*\\b"},
    {RK_PLUMBING_WRAPPERS, NULL, "std::(__1::)?(this_thread::|thread::|__invoke|__atomic_wait|_Function_handler<)"},
    {RK_PLUMBING_WRAPPERS, NULL, "__gthread_|__glibcxx_rwlock_|execute_native_thread_routine$"},
    {RK_PLUMBING_WRAPPERS, NULL, "(x|g_|g_try_)(malloc|calloc|realloc)0?(_n)?$"},
    {RK_PLUMBING_WRAPPERS, NULL, "_*(GI_+)?(futex_(abstimed_)?wait|lll_\\w*lock|(internal_)?syscall_cancel)"},
    {RK_PLUMBING_WRAPPERS, C_LIBRARY, "_*(GI_+)?(pthread_|sem_|new_sem_|do_futex_|futex_|syscall$)"},
    {RK_PLUMBING_WRAPPERS, C_LIBRARY, "_*(GI_+)?(libc_|int_|sys)?(malloc|calloc|realloc|memalign|c?free$|tcache_)"},
    {RK_PLUMBING_RUNTIMES, C_LIBRARY, "_*(GI_+)?(strn?|wcs)dup$"},
    {RK_PLUMBING_RUNTIMES, C_LIBRARY, "(?!" C_WORK ")"},
    {RK_PLUMBING_RUNTIMES, CXX_LIBRARY, ""},
    {RK_PLUMBING_RUNTIMES, NULL, "(std|__gnu_cxx|__cxxabiv1)::|.*@plt$"},
    // The wrappers in gprofng's experiments
    {RK_PLUMBING_WRAPPERS, "^libgp-\\w+\\.so", ""},
    // The kernel's scheduler, which ends the stack of every context switch that perf samples
    {RK_PLUMBING_WRAPPERS, "^\\[kernel", "_*(io_|preempt_)?schedule(_\\w+)?$|_*cond_resched$|perf_trace_sched_switch$"},
    // Rust
    {RK_PLUMBING_WRAPPERS, NULL, "(__rustc.*::)?__(rust|rdl|rg)_(alloc|realloc|dealloc)|<?alloc::(alloc|raw_vec)::"},
    {RK_PLUMBING_WRAPPERS, NULL, "<?std::(alloc|sync|sys|sys_common|thread)::|<?parking_lot(_core)?::"},
    {RK_PLUMBING_RUNTIMES, NULL, "<?(core|alloc|std|hashbrown)::"},
    // Go
    {RK_PLUMBING_WRAPPERS, NULL,
     "runtime\\.(mallocgc|newobject|newarray|makeslice|growslice|makemap|makechan|rawstring)"},
    {RK_PLUMBING_WRAPPERS, NULL, "runtime\\.(futex|note(t)?sleep|gopark|semacquire|lock2?$)|sync\\.(runtime_|\\(\\*)"},
    {RK_PLUMBING_RUNTIMES, NULL, "(syscall|internal/poll|(runtime/internal|internal/runtime)/syscall)\\."},
};

bool *rk_plumbing_find(RkPlumbingLevel level, const RkCatalog *catalog, const GPtrArray *names)
{
    const RkFunction *functions = rk_catalog_functions(catalog, NULL);
    bool *is_listed = g_new0(bool, names->len);
    for (const Rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++) {
        if (rule->level > level)
            continue;
        g_autoptr(GRegex) objects = rule->object ? g_regex_new(rule->object, G_REGEX_RAW, 0, NULL) : NULL;
        g_autoptr(GRegex) starts = g_regex_new(rule->name, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
        for (size_t i = 0; i < names->len; i++) {
            const char *object = rk_catalog_text(catalog, rk_catalog_objects(catalog, NULL)[functions[i].object].name);
            if (!is_listed[i] && (!objects || g_regex_match(objects, object, 0, NULL)))
                is_listed[i] =
                    g_regex_match(starts, names->pdata[i], 0, NULL) && !rk_is_rust_thread_body(names->pdata[i]);
        }
    }
    return is_listed;
}

bool rk_is_rust_thread_body(const char *name)
{
    return strstr(name, "::__rust_begin_short_backtrace");
}
