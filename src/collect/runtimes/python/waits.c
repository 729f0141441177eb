// To libc, every wait of CPython's is for a condition or a semaphore. This tells those that are for a lock.
#include "collect/runtimes/python/python.h"

#include "unwind/cfi.h"

// The only conditions within _PyRuntime are the interpreter lock's.
const char *rk_python_own_lock_at(const RkVm *vm, uint64_t address)
{
    return address - vm->bias - vm->python.runtime < vm->python.runtime_size ? "GIL" : NULL;
}

static bool has_text_at(const RkImage *image, uint64_t address, const char *text)
{
    RkBytes bytes = rk_image_bytes(image, address);
    for (; rk_bytes_unsigned(&bytes, 1) == (uint8_t)*text; text++)
        if (!*text)
            return true;
    return false;
}

static void add_acquirer(RkPython *python, uint64_t address)
{
    for (size_t i = 0; i < python->acquirer_count; i++)
        if (python->acquirers[i] == address)
            return;
    if (python->acquirer_count < sizeof python->acquirers / sizeof *python->acquirers)
        python->acquirers[python->acquirer_count++] = address;
}

// These functions are static, and the file may be stripped. But a PyMethodDef has a method's name and then its
// function, either in the data itself or as the addends of two relocations in a row.
static void find_acquirers(RkPython *python, const RkImage *image)
{
    static const char *const methods[] = {"acquire", "acquire_lock", "_acquire_restore", "__enter__"};
    enum { SPAN = 4 };
    const RkSegment *last = &image->segments[image->segment_count - 1];
    for (const RkSegment *segment = image->segments; segment <= last; segment++) {
        uint64_t words[SPAN];
        for (uint64_t at = -segment->address % sizeof *words; at + sizeof words <= segment->size; at += sizeof *words) {
            __builtin_memcpy(words, segment->bytes + at, sizeof words);
            if (!words[0] || words[0] >= last->address)
                continue;
            RkCfiFrame function;
            for (size_t i = 0; i < sizeof methods / sizeof *methods; i++)
                for (size_t next = 1; next < SPAN && has_text_at(image, words[0], methods[i]); next += 2)
                    if (rk_cfi_find(image, words[next], &function) && function.start == words[next])
                        add_acquirer(python, words[next]);
        }
    }
    python->has_sought_acquirers = true;
}

// A condition, and so an event or a queue, waits by acquiring a lock that it holds already. So does Thread.join
// before 3.13. multiprocessing's `acquire` also serves its semaphores, and the idle workers of a pool.
static bool only_waits(const RkVmWaiter *waiter)
{
    if (rk_python_ends_with(waiter->file, "/threading.py"))
        return rk_python_ends_with(waiter->functions[0], "wait") ||
               rk_python_ends_with(waiter->functions[0], "_wait_for_tstate_lock") ||
               rk_python_ends_with(waiter->functions[0], "_shutdown");
    return rk_python_ends_with(waiter->file, "/multiprocessing/synchronize.py") ||
           rk_python_ends_with(waiter->file, "/multiprocessing/queues.py");
}

RkVmWait rk_python_classify_wait(RkVm *vm, const RkVmWaiter *waiter)
{
    RkPython *python = &vm->python;
    if (only_waits(waiter))
        return (RkVmWait){0};
    if (!python->has_sought_acquirers)
        find_acquirers(python, waiter->image);
    RkCfiFrame function;
    for (size_t call = 0; call < waiter->call_count; call++)
        if (rk_cfi_find(waiter->image, waiter->calls[call], &function))
            for (size_t i = 0; i < python->acquirer_count; i++)
                if (python->acquirers[i] == function.start)
                    return (RkVmWait){.kind = RK_VM_WAITS_FOR_LOCK};
    return (RkVmWait){0};
}
