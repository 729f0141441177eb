// Tells CPython's version and build from its exported symbols, before any of its code has run.
#include "collect/runtimes/python/python.h"

enum { OLDEST_MINOR = 9, RELEASE_CANDIDATE = 0xc };

// By `offsetof` in the headers of each version. scripts/runtimes tests them all.
static const RkPythonLayout layouts[] = {
    {9,
     {32},
     {0, 8},
     {.next = 8, .thread_id = 176, .frame = 24},
     .frame = {.previous = 24, .code = 32, .instruction = 104, .localsplus = 360},
     .code = {.name = 112, .filename = 104, .firstlineno = 40, .linetable = 120},
     {48, 72}},
    {10,
     {32},
     {0, 8},
     {.next = 8, .thread_id = 176, .frame = 24, .cframe = 48},
     {.previous = 8},
     {.previous = 24, .code = 32, .instruction = 96, .localsplus = 352},
     {.name = 112, .filename = 104, .firstlineno = 40, .linetable = 120},
     {48, 72}},
    {11,
     {40},
     {0, 16},
     {.next = 8, .thread_id = 152, .native_thread_id = 160, .cframe = 56},
     {.current_frame = 8, .previous = 16},
     {.previous = 48, .code = 32, .instruction = 56, .is_entry = 68, .owner = 69, .localsplus = 72},
     {.name = 128, .filename = 112, .firstlineno = 72, .linetable = 136, .firsttraceable = 168, .instructions = 184},
     {48, 72}},
    {12,
     {40},
     {0, 72},
     {.next = 8, .thread_id = 136, .native_thread_id = 144, .cframe = 56},
     {.current_frame = 0, .previous = 8},
     {.previous = 8, .code = 0, .instruction = 56, .owner = 70, .localsplus = 72},
     {.name = 128, .filename = 112, .firstlineno = 68, .linetable = 136, .firsttraceable = 176, .instructions = 192},
     {40, 56}},
    {13,
     .thread = {.next = 8, .thread_id = 152, .native_thread_id = 160, .frame = 72},
     .frame = {.previous = 8, .code = 0, .instruction = 56, .owner = 70, .localsplus = 72},
     {.name = 128, .filename = 112, .firstlineno = 68, .linetable = 136, .firsttraceable = 184, .instructions = 200},
     {40, 56}},
    {14,
     .thread = {.next = 8, .thread_id = 152, .native_thread_id = 160, .frame = 72},
     .frame = {.previous = 8, .code = 0, .instruction = 56, .owner = 74, .localsplus = 80},
     {.name = 128, .filename = 112, .firstlineno = 68, .linetable = 136, .firsttraceable = 192, .instructions = 208},
     {40, 56}},
};

static uint64_t word_at(const RkExports *exports, uint64_t address)
{
    RkBytes bytes = rk_image_bytes(exports->image, address);
    return rk_bytes_u64(&bytes);
}

// From 3.13 on, _PyRuntime starts with _Py_DebugOffsets. It gives the offsets that vary with the build, and those
// that it shares with the table must agree.
static bool read_debug_offsets(RkPython *python, const RkExports *exports)
{
    enum { INTERPRETERS_HEAD = 40, INTERPRETER_NEXT = 64, THREADS_HEAD = 72 };
    static const struct {
        uint16_t current_frame, thread_id, owner, qualname, instructions;
    } places[] = {{184, 192, 264, 296, 344}, {208, 216, 288, 336, 384}};
    RkPythonLayout *layout = &python->layout;
    uint64_t start = python->runtime;
    layout->runtime.interpreters_head = word_at(exports, start + INTERPRETERS_HEAD);
    layout->interpreter.next = word_at(exports, start + INTERPRETER_NEXT);
    layout->interpreter.threads_head = word_at(exports, start + THREADS_HEAD);
    __auto_type place = &places[layout->minor - 13];
    return word_at(exports, start + place->current_frame) == layout->thread.frame &&
           word_at(exports, start + place->thread_id) == layout->thread.thread_id &&
           word_at(exports, start + place->owner) == layout->frame.owner &&
           word_at(exports, start + place->qualname) == layout->code.name &&
           word_at(exports, start + place->instructions) == layout->code.instructions;
}

static uint64_t address_of(const RkExports *exports, const char *name)
{
    return rk_exports_find(exports, name).st_value;
}

// As PY_VERSION_HEX. Py_Version came with 3.11; the two before are told by a function that each added.
static uint64_t find_version(const RkExports *exports)
{
    uint64_t version = address_of(exports, "Py_Version");
    return version                                   ? word_at(exports, version)
           : address_of(exports, "PyFrame_GetLasti") ? 0 // an early alpha of 3.11
           : address_of(exports, "PyIter_Send")      ? 0x030a00f0
           : address_of(exports, "PyCMethod_New")    ? 0x030900f0
                                                     : 0;
}

static const char *choose_layout(RkPython *python, const RkExports *exports)
{
    uint64_t version = find_version(exports), index = (version >> 16) - (3 << 8 | OLDEST_MINOR);
    if (index >= sizeof layouts / sizeof *layouts || !python->runtime || !python->loop || !python->this_thread_state ||
        !python->is_finalizing)
        return "a Python that is not CPython 3.9 to 3.14";
    if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
        return "an alpha or beta release of Python";
    if (address_of(exports, "_Py_DecRefShared"))
        return "a free-threaded build of Python";
    python->layout = layouts[index];
    if (address_of(exports, "PyModule_Create2TraceRefs") ||
        (python->layout.minor >= 13 && !read_debug_offsets(python, exports)))
        return "a build of Python whose structures differ from the usual ones";
    return NULL;
}

bool rk_python_recognize(RkVm *vm, const RkExports *exports)
{
    if (!address_of(exports, "PyEval_EvalFrameEx"))
        return false;
    Elf64_Sym runtime = rk_exports_find(exports, "_PyRuntime");
    Elf64_Sym loop = rk_exports_find(exports, "_PyEval_EvalFrameDefault");
    vm->python = (RkPython){
        .runtime = runtime.st_value,
        .runtime_size = runtime.st_size,
        .loop = loop.st_value,
        .loop_size = loop.st_size,
        .this_thread_state = address_of(exports, "PyGILState_GetThisThreadState"),
        .is_finalizing = address_of(exports, "Py_IsFinalizing") ?: address_of(exports, "_Py_IsFinalizing"),
    };
    vm->code = loop.st_value;
    vm->refusal = choose_layout(&vm->python, exports);
    return true;
}
