// Puts a lock's holder back into the stack of its release, where a tail call has taken it out.
//
//     taken:     main -> serve -> rebuild -> lock
//     released:  main -> serve ------------> unlock
//
// The call that `serve` made is in both stacks. At the release it does not lead into the function that it led into
// before, so that one has left by a jump.
#include "collect/tracers/sync/sync_tracer.h"

static RkModuleSite site_at(const RkTraceEvent *event, size_t frame)
{
    RkWalkFrame walked = event->walk->frames[frame];
    return (RkModuleSite){event->modules[rk_frame_object(walked)], rk_frame_address(walked)};
}

// `f.cold` is a part of `f`.
static bool is_same_function(RkModuleSite a, RkModuleSite b)
{
    RkBinary *binary = a.module == b.module ? rk_module_binary(a.module) : NULL;
    if (!binary)
        return a.module == b.module;
    const char *name = rk_binary_symbol_at(binary, a.address), *other = rk_binary_symbol_at(binary, b.address);
    if (name && other)
        return strcspn(name, ".") == strcspn(other, ".") && strncmp(name, other, strcspn(name, ".")) == 0;
    uint64_t start, end;
    return !rk_binary_stretch(binary, a.address, &start, &end) || (b.address >= start && b.address < end);
}

// The depth of the stack that ends at the innermost such call, or 0.
static size_t find_call(const RkTraceEvent *event, RkModuleSite call)
{
    size_t depth = event->walk->depth;
    while (depth > 0 &&
           (site_at(event, depth - 1).address != call.address || site_at(event, depth - 1).module != call.module))
        depth--;
    return depth;
}

uint32_t rk_holder_stack(RkModules *modules, const RkTraceEvent *release, const RkModuleSite *calls, size_t count)
{
    size_t shared = 0, next = 1;
    while (next < count && !(shared = find_call(release, calls[next])))
        next++;
    if (!shared)
        return release->stack;
    const RkTracedFrames *walk = release->walk;
    RkModuleSite holder = calls[next - 1];
    if (shared < walk->depth && is_same_function(holder, site_at(release, shared)))
        return release->stack;
    uint32_t stack = rk_modules_extend(modules, walk->stacks[shared - 1], holder.module, rk_frame(1, holder.address));
    for (size_t i = shared; i < walk->depth; i++)
        stack = rk_modules_extend(modules, stack, site_at(release, i).module, walk->frames[i]);
    return stack;
}
