#include "collect/runtimes/python/python.h"

static bool describe(RkVm *vm, RkVmMemory *memory, const RkVmFrame *frame, RkVmSite *site)
{
    RkPython *python = &vm->python;
    uint64_t code = frame->function;
    memory->has_failed = false;
    site->line = rk_python_line(python, memory, code, frame->position);
    return rk_python_read_string(python, memory, rk_vm_word(memory, code + python->layout.code.name), site->name,
                                 sizeof site->name) &&
           rk_python_read_string(python, memory, rk_vm_word(memory, code + python->layout.code.filename), site->file,
                                 sizeof site->file);
}

// From 3.11 on, the instructions follow the code object.
static uint64_t function_size(const RkVm *vm, RkVmMemory *memory, const RkVmFrame *frame)
{
    uint64_t instructions = vm->python.layout.code.instructions;
    return instructions ? instructions + 2 * rk_vm_word(memory, frame->function + RK_PY_OB_SIZE) : 1;
}

const RkVmKind rk_python_vm = {
    .object = "[python]",
    .recognize = rk_python_recognize,
    .read_frames = rk_python_read_frames,
    .describe = describe,
    .function_size = function_size,
    .own_lock_at = rk_python_own_lock_at,
    .classify_wait = rk_python_classify_wait,
};
