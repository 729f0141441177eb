// CPython 3.9 to 3.14: what the files of this folder share.
#pragma once

#include "collect/runtimes/vm.h"

// Offsets that no version has changed.
enum {
    RK_PY_OB_TYPE = 8,
    RK_PY_OB_SIZE = 16, // also a string's length
    RK_PY_TP_NAME = 24,
    RK_PY_TP_FLAGS = 168,
    RK_PY_BYTES_DATA = 32,
    RK_PY_STRING_STATE = 32,
    RK_PY_TAG_BITS = 3, // of a frame's references, from 3.14 on
};

// layout.c
bool rk_python_recognize(RkVm *vm, const RkExports *exports);

// frames.c
bool rk_python_read_frames(RkVm *vm, RkVmWalk *walk);

// objects.c
bool rk_python_is_code(RkPython *python, RkVmMemory *memory, uint64_t object);

// A hash of a code object's place, names and line table, for RkVmFrame.key.
uint64_t rk_python_hash_code(RkPython *python, RkVmMemory *memory, uint64_t code);

// Writes a `str` as UTF-8, cut to fit. False if the object is none.
bool rk_python_read_string(RkPython *python, RkVmMemory *memory, uint64_t object, char *text, size_t size);

// Whether the C string ends so.
bool rk_python_ends_with(const char *text, const char *end);

// thread_names.c. Leaves `name` empty unless `threading` started the thread.
void rk_python_read_thread_name(RkPython *python, RkVmMemory *memory, char name[RK_VM_THREAD_NAME_SIZE]);

// waits.c
const char *rk_python_own_lock_at(const RkVm *vm, uint64_t address);
RkVmWait rk_python_classify_wait(RkVm *vm, const RkVmWaiter *waiter);

// lines.c. `offset` is that of an instruction, in bytes. Gives 0 for an instruction that has no line.
uint32_t rk_python_line(const RkPython *python, RkVmMemory *memory, uint64_t code, int64_t offset);
