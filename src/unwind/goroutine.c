#include "unwind/goroutine.h"

#include "unwind/go_table.h"

#include <string.h>

static bool changes_stacks(const RkImage *image, uint64_t address)
{
    static const char *const prefixes[] = {"runtime.systemstack", "runtime.asmcgocall", "runtime.nanotime", "time.now"};
    RkGoFunction function;
    if (!image->go_table || !rk_go_find(rk_image_bytes(image, image->go_table), image->go_code, address, &function))
        return false;
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(function.name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

// RK_FRAME_UNKNOWN_CODE at the chain's end too.
static RkWalkFrame take_caller(RkAddressSpace *space, RkBytes *chain)
{
    uint64_t call = rk_bytes_u64(chain) - 1;
    const RkLoadedObject *object = chain->failed ? NULL : space->find_object(space, call);
    return object ? rk_frame(object->number, call - object->bias) : RK_FRAME_UNKNOWN_CODE;
}

size_t rk_add_goroutine(RkAddressSpace *space, const RkImage *image, RkBytes chain,
                        RkWalkFrame frames[RK_WALK_MAX_FRAMES], size_t depth)
{
    if (!changes_stacks(image, rk_frame_address(frames[0])))
        return depth;
    rk_bytes_u64(&chain); // the interrupted instruction
    while (depth > 1 && !chain.failed && take_caller(space, &chain) != frames[0])
        continue;
    size_t added = 0;
    for (RkBytes rest = chain; depth + added < RK_WALK_MAX_FRAMES && rk_frame_object(take_caller(space, &rest));)
        added++;
    memmove(frames + added, frames, depth * sizeof *frames);
    for (size_t i = added; i-- > 0;)
        frames[i] = take_caller(space, &chain);
    return depth + added;
}
