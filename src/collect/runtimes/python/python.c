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

const RkVmKind rk_python_vm = {
    .object = "[python]",
    .recognize = rk_python_recognize,
    .read_frames = rk_python_read_frames,
    .describe = describe,
};
