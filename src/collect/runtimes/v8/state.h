// What is known of one V8 in one process.
#pragma once

#include <stdint.h>

// Numbers that V8 exports for debuggers, each as an int called v8dbg_NAME. A name may have changed between versions.
#define RK_V8_CONSTANTS(X)                                                                                         \
    X(first_function_type, "FirstJSFunctionType", "type_JSFunction__JS_FUNCTION_TYPE")                             \
    X(shared_type, "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE")                                           \
    X(scope_type, "type_ScopeInfo__SCOPE_INFO_TYPE")                                                               \
    X(script_type, "type_Script__SCRIPT_TYPE")                                                                     \
    X(debug_info_type, "type_DebugInfo__DEBUG_INFO_TYPE")                                                          \
    X(code_type, "type_Code__CODE_TYPE")                                                                           \
    X(stream_type, "type_InstructionStream__INSTRUCTION_STREAM_TYPE", "type_Code__CODE_TYPE")                      \
    X(bytecode_type, "type_BytecodeArray__BYTECODE_ARRAY_TYPE")                                                    \
    X(interpreter_data_type, "type_InterpreterData__INTERPRETER_DATA_TYPE")                                        \
    X(table_type, "type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE", "type_ByteArray__BYTE_ARRAY_TYPE")             \
    X(stream_header, "class_InstructionStream__instruction_start__uintptr_t",                                      \
      "class_Code__instruction_start__uintptr_t")                                                                  \
    X(bytecode_header, "class_BytecodeArray__data__uintptr_t")                                                     \
    X(protected_array_type, "type_ProtectedFixedArray__PROTECTED_FIXED_ARRAY_TYPE",                                \
      "type_FixedArray__FIXED_ARRAY_TYPE")                                                                         \
    X(trusted_array_type, "type_TrustedFixedArray__TRUSTED_FIXED_ARRAY_TYPE", "type_FixedArray__FIXED_ARRAY_TYPE") \
    X(function_shared, "class_JSFunction__shared__SharedFunctionInfo")                                             \
    X(shared_flags, "class_SharedFunctionInfo__flags__int")                                                        \
    X(shared_scope, "class_SharedFunctionInfo__name_or_scope_info__Object",                                        \
      "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_",                                              \
      "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_")                                    \
    X(shared_script, "class_SharedFunctionInfo__script_or_debug_info__HeapObject",                                 \
      "class_SharedFunctionInfo__script__Tagged_HeapObject_")                                                      \
    X(scope_first_variable, "scopeinfo_idx_first_vars")

// What V8 does not export, or not in every version.
typedef struct {
    uint8_t major, minor;
    uint8_t stream_code; // 0 if a Code holds its instructions itself
    uint8_t code_data, code_table, bytecode_table;
    uint8_t literals_index, owner_index, inlinings_index; // in DeoptimizationData
    uint8_t scope_start;     // the index of a function's position; 0 if that follows its names
    uint8_t safepoint_count; // where the table of safepoints has it
} RkV8Version;

typedef struct {
#define RK_V8_FIELD(field, ...) uint16_t field;
    RK_V8_CONSTANTS(RK_V8_FIELD)
    RkV8Version version;
    const uint8_t *bytecode_sizes; // in its image, by width of operands and opcode
    uint16_t opcode_count;         // 0 if they are not exported
    uint64_t root_map;             // any of the maps that never move, which lie together; 0 until one is seen
    uint64_t generated_code;       // likewise, any address in that
} RkV8;

enum { RK_V8_DEPTHS = 4096, RK_V8_LINE_MARKS = 1024, RK_V8_CODELESS_PAGES = 512 };

// What is slow to work out. A count lies below a hash of what was asked. Starts as zeros.
typedef struct {
    uint64_t depths[RK_V8_DEPTHS];         // of the functions that are inlined at an instruction
    uint64_t line_marks[RK_V8_LINE_MARKS]; // of the lines before a round position in a script
    uint64_t codeless_pages[RK_V8_CODELESS_PAGES];
} RkV8Cache;
