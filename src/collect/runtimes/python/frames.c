// Finds a thread's Python frames, and for each the call of _PyEval_EvalFrameDefault, "the loop", that runs it.
#include "collect/runtimes/python/python.h"

#include "unwind/cfi.h"

#include <pthread.h>

enum { OWNED_BY_GENERATOR = 1, OWNED_BY_LOOP = 3, CODE_UNIT = 2 };

// Where glibc's `struct pthread` has the kernel's id. CPython's own copy is missing before 3.11, and stale after a
// fork in some later versions.
#ifdef __x86_64__
enum { PTHREAD_TID = 720 };
#else
enum { PTHREAD_TID = 208 };
#endif

static uint64_t innermost_frame(const RkPythonLayout *layout, RkVmMemory *memory, uint64_t thread)
{
    if (layout->thread.frame)
        return rk_vm_word(memory, thread + layout->thread.frame);
    return rk_vm_word(memory, rk_vm_word(memory, thread + layout->thread.cframe) + layout->cframe.current_frame);
}

// A state that has no frames may still have the id of the thread that made it.
static bool is_state_of(const RkPythonLayout *layout, RkVmMemory *memory, uint64_t thread, int32_t tid)
{
    bool has_id =
        (layout->thread.native_thread_id && rk_vm_int(memory, thread + layout->thread.native_thread_id) == tid) ||
        rk_vm_int(memory, rk_vm_word(memory, thread + layout->thread.thread_id) + PTHREAD_TID) == tid;
    return has_id && innermost_frame(layout, memory, thread);
}

static uint64_t search_threads(const RkVm *vm, RkVmMemory *memory, int32_t tid)
{
    const RkPythonLayout *layout = &vm->python.layout;
    RkVmCircleCheck interpreters = {0}, threads = {0};
    for (uint64_t interpreter = rk_vm_word(memory, vm->bias + vm->python.runtime + layout->runtime.interpreters_head);
         interpreter && !rk_vm_runs_in_circle(&interpreters, interpreter);
         interpreter = rk_vm_word(memory, interpreter + layout->interpreter.next))
        for (uint64_t thread = rk_vm_word(memory, interpreter + layout->interpreter.threads_head);
             thread && !rk_vm_runs_in_circle(&threads, thread);
             thread = rk_vm_word(memory, thread + layout->thread.next))
            if (is_state_of(layout, memory, thread, tid))
                return thread;
    return 0;
}

static uint64_t find_other_thread(const RkVm *vm, RkVmWalk *walk)
{
    uint64_t *hint = &walk->thread_hints[walk->tid % RK_VM_THREAD_HINTS];
    if (!is_state_of(&vm->python.layout, &walk->memory, *hint, walk->tid))
        *hint = search_threads(vm, &walk->memory, walk->tid);
    walk->memory.has_failed = false;
    return *hint;
}

// The first function only loads a word, and the second only adds pthread_getspecific. Finalization frees the states
// of daemon threads under them.
static uint64_t find_own_thread(const RkVm *vm, RkVmMemory *memory)
{
    if (((int (*)(void))(vm->bias + vm->python.is_finalizing))())
        rk_vm_forget_pages(memory);
    uint64_t thread = (uint64_t)((void *(*)(void))(vm->bias + vm->python.this_thread_state))();
    return thread && rk_vm_word(memory, thread + vm->python.layout.thread.thread_id) == pthread_self() ? thread : 0;
}

// A frame that has yet to reach its first instruction is left out, as in a traceback. So are the interpreter's own
// trampolines, which never reach one.
static bool add_frame(RkPython *python, RkVmWalk *walk, uint64_t frame, uint64_t anchor)
{
    const RkPythonLayout *layout = &python->layout;
    RkVmMemory *memory = &walk->memory;
    uint64_t code = rk_vm_word(memory, frame + layout->frame.code) & ~(uint64_t)RK_PY_TAG_BITS;
    if (!rk_python_is_code(python, memory, code))
        return false;
    int64_t offset;
    if (layout->minor < 11) {
        offset = (int64_t)rk_vm_int(memory, frame + layout->frame.instruction) * (layout->minor == 9 ? 1 : CODE_UNIT);
    } else {
        offset = (int64_t)(rk_vm_word(memory, frame + layout->frame.instruction) - code - layout->code.instructions);
        if (offset < -CODE_UNIT || offset > CODE_UNIT * (int64_t)rk_vm_word(memory, code + RK_PY_OB_SIZE))
            return false;
        if (offset < CODE_UNIT * (int64_t)rk_vm_int(memory, code + layout->code.firsttraceable) &&
            rk_vm_byte(memory, frame + layout->frame.owner) != OWNED_BY_GENERATOR)
            return true;
    }
    uint64_t key = rk_vm_hash(rk_python_hash_code(python, memory, code), offset);
    python->outermost_frame = frame;
    rk_vm_add_frame(walk, (RkVmFrame){key, code, offset, anchor});
    return !memory->has_failed;
}

// From 3.12 on, the loop has an entry frame among its local variables, which calls the frames that it runs.
static bool read_by_entry_frames(RkPython *python, RkVmWalk *walk, uint64_t frame)
{
    const RkPythonLayout *layout = &python->layout;
    RkVmMemory *memory = &walk->memory;
    for (RkVmCircleCheck ahead = {0}, behind = {0}; frame; frame = rk_vm_word(memory, frame + layout->frame.previous)) {
        uint64_t entry = frame;
        for (;; entry = rk_vm_word(memory, entry + layout->frame.previous)) {
            if (!entry || rk_vm_runs_in_circle(&ahead, entry))
                return false;
            if (rk_vm_byte(memory, entry + layout->frame.owner) >= OWNED_BY_LOOP)
                break;
        }
        for (; frame != entry; frame = rk_vm_word(memory, frame + layout->frame.previous))
            if (rk_vm_runs_in_circle(&behind, frame) || !add_frame(python, walk, frame, entry))
                return false;
    }
    return true;
}

// In 3.10 and 3.11 the loop has a `cframe` among its local variables. In 3.10 it runs one frame. In 3.11 it runs all
// up to the current frame of the `cframe` before.
static bool read_by_cframes(RkPython *python, RkVmWalk *walk, uint64_t thread, uint64_t frame)
{
    const RkPythonLayout *layout = &python->layout;
    RkVmMemory *memory = &walk->memory;
    uint64_t cframe = rk_vm_word(memory, thread + layout->thread.cframe);
    bool is_entry = true;
    for (RkVmCircleCheck check = {0}; frame;) {
        uint64_t outer = rk_vm_word(memory, cframe + layout->cframe.previous);
        uint64_t caller = rk_vm_word(memory, frame + layout->frame.previous);
        if (rk_vm_runs_in_circle(&check, frame) || !add_frame(python, walk, frame, cframe))
            return false;
        is_entry = layout->minor == 10 || (rk_vm_byte(memory, frame + layout->frame.is_entry) &&
                                           caller == rk_vm_word(memory, outer + layout->cframe.current_frame));
        cframe = is_entry ? outer : cframe;
        frame = caller;
    }
    return is_entry;
}

// The compiler may have moved the loop's rare paths to a part without a symbol, which starts with the loop's frame.
static bool is_in_loop(const RkPython *python, const RkVmWalk *walk, const RkLoadedObject *object, size_t frame,
                       int64_t loop_frame_size)
{
    uint64_t address = rk_frame_address(walk->frames[frame]);
    if (rk_frame_object(walk->frames[frame]) != object->number || frame == 0)
        return false;
    RkCfiFrame part;
    return address - python->loop < python->loop_size ||
           ((int64_t)(walk->stack_pointers[frame - 1] - walk->stack_pointers[frame]) == loop_frame_size &&
            rk_cfi_find(object->image, address, &part) && rk_cfi_find(object->image, part.start, &part) &&
            part.row.cfa_offset == loop_frame_size);
}

// 3.9 leaves no mark on the native stack, but has a call of the loop for each frame. They are matched from the
// outermost, since the innermost call may not have its frame yet; and from the innermost, where frames are missing.
static bool anchor_in_order(const RkVm *vm, RkVmWalk *walk)
{
    const RkPython *python = &vm->python;
    const RkLoadedObject *object = walk->space->find_object(walk->space, vm->bias + python->loop);
    RkCfiFrame loop;
    if (!object || !rk_cfi_find(object->image, python->loop + python->loop_size / 2, &loop))
        return false;
    size_t gap = walk->depth, inner = 0, outer = rk_vm_kept_count(walk);
    for (size_t frame = 0; frame < walk->depth; frame++)
        gap = walk->frames[frame] == RK_FRAME_UNWIND_FAILED || walk->frames[frame] == RK_FRAME_TRUNCATED ? frame : gap;
    for (size_t frame = 0; frame < gap && inner < outer; frame++)
        if (is_in_loop(python, walk, object, frame, loop.row.cfa_offset))
            rk_vm_kept_frame(walk, --outer)->anchor = walk->stack_pointers[frame];
    for (size_t frame = walk->depth - 1; frame > gap && inner < outer; frame--)
        if (is_in_loop(python, walk, object, frame, loop.row.cfa_offset))
            rk_vm_kept_frame(walk, inner++)->anchor = walk->stack_pointers[frame];
    while (gap < walk->depth && inner < outer)
        rk_vm_kept_frame(walk, inner++)->anchor = walk->stack_pointers[gap];
    return inner == outer;
}

static bool read_in_order(RkVm *vm, RkVmWalk *walk, uint64_t frame)
{
    for (RkVmCircleCheck check = {0}; frame;
         frame = rk_vm_word(&walk->memory, frame + vm->python.layout.frame.previous))
        if (rk_vm_runs_in_circle(&check, frame) || !add_frame(&vm->python, walk, frame, 0))
            return false;
    return !walk->depth || !walk->found || anchor_in_order(vm, walk);
}

bool rk_python_read_frames(RkVm *vm, RkVmWalk *walk)
{
    RkPython *python = &vm->python;
    uint64_t thread = walk->tid ? find_other_thread(vm, walk) : find_own_thread(vm, &walk->memory);
    if (!thread)
        return true;
    uint64_t frame = innermost_frame(&python->layout, &walk->memory, thread);
    bool is_whole = python->layout.minor >= 12  ? read_by_entry_frames(python, walk, frame)
                    : python->layout.minor == 9 ? read_in_order(vm, walk, frame)
                                                : read_by_cframes(python, walk, thread, frame);
    if (is_whole && walk->depth && walk->found && !walk->memory.has_failed) {
        rk_python_read_thread_name(python, &walk->memory, walk->thread_name);
        walk->memory.has_failed = false;
    }
    return is_whole;
}
