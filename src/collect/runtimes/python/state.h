// What is known of one CPython in one process.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Offsets in CPython's structures, by the names of its headers. They are the same on every 64-bit Linux.
typedef struct {
    uint8_t minor; // of the version
    struct {
        uint16_t interpreters_head;
    } runtime;
    struct {
        uint16_t next, threads_head;
    } interpreter;
    struct {
        uint16_t next, thread_id, native_thread_id, frame, cframe;
    } thread;
    struct {
        uint16_t current_frame, previous;
    } cframe;
    struct {
        uint16_t previous, code, instruction, is_entry, owner, localsplus;
    } frame;
    struct {
        uint16_t name, filename, firstlineno, linetable, firsttraceable, instructions;
    } code;
    struct {
        uint16_t ascii_size, compact_size;
    } string;
} RkPythonLayout;

typedef struct {
    RkPythonLayout layout;

    // Addresses in the file.
    uint64_t runtime, runtime_size; // _PyRuntime
    uint64_t loop, loop_size;       // _PyEval_EvalFrameDefault
    uint64_t this_thread_state;     // PyGILState_GetThisThreadState
    uint64_t is_finalizing;         // Py_IsFinalizing

    // Addresses in the process, once an object has been seen to have that type. An embedding program may hold the
    // library's type objects itself, by copy relocations.
    uint64_t code_type, string_type;

    uint64_t outermost_frame; // that was last read

    // The functions, by their addresses in the file, that take a lock for Python code. Found when first needed.
    bool has_sought_acquirers;
    uint8_t acquirer_count;
    uint32_t acquirers[64];
} RkPython;
