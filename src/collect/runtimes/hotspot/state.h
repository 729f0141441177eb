// What is known of one HotSpot in one process.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// What is looked up in gHotSpotVMStructs, or for a bare type's size in gHotSpotVMTypes. Versions have other names for
// the same thing, which `|` separates. Those that are not needed exist only in some versions.
#define RK_JVM_FIELDS(NEEDED, OPTIONAL)                                                                           \
    NEEDED(VERSION, "Abstract_VM_Version::_vm_major_version")                                                     \
    NEEDED(CODE_START, "CodeCache::_low_bound")                                                                   \
    NEEDED(CODE_END, "CodeCache::_high_bound")                                                                    \
    NEEDED(HEAPS, "CodeCache::_heaps")                                                                            \
    NEEDED(ARRAY_LENGTH, "GrowableArrayBase::_len|GenericGrowableArray::_len")                                    \
    NEEDED(ARRAY_DATA, "GrowableArray<int>::_data")                                                               \
    NEEDED(HEAP_MEMORY, "CodeHeap::_memory")                                                                      \
    NEEDED(HEAP_SEGMENT_MAP, "CodeHeap::_segmap")                                                                 \
    NEEDED(HEAP_SEGMENT_BITS, "CodeHeap::_log2_segment_size")                                                     \
    NEEDED(SPACE_START, "VirtualSpace::_low")                                                                     \
    NEEDED(SPACE_END, "VirtualSpace::_high")                                                                      \
    NEEDED(BLOCK_IS_USED, "HeapBlock::Header::_used")                                                             \
    NEEDED(BLOCK_HEADER, "HeapBlock")                                                                             \
    NEEDED(INTERPRETER, "AbstractInterpreter::_code")                                                             \
    NEEDED(QUEUE_BUFFER, "StubQueue::_stub_buffer")                                                               \
    NEEDED(QUEUE_END, "StubQueue::_queue_end")                                                                    \
    NEEDED(CALL_STUB_RETURN, "StubRoutines::_call_stub_return_address")                                           \
    NEEDED(BLOB_NAME, "CodeBlob::_name")                                                                          \
    NEEDED(BLOB_SIZE, "CodeBlob::_size")                                                                          \
    NEEDED(BLOB_CODE, "CodeBlob::_code_begin|CodeBlob::_code_offset")                                             \
    NEEDED(BLOB_DATA, "CodeBlob::_data_offset")                                                                   \
    NEEDED(BLOB_FRAME_WORDS, "CodeBlob::_frame_size")                                                             \
    NEEDED(BLOB_FRAME_COMPLETE, "CodeBlob::_frame_complete_offset")                                               \
    OPTIONAL(BLOB_MUTABLE_DATA, "CodeBlob::_mutable_data")                                                        \
    OPTIONAL(BLOB_RELOCATION_SIZE, "CodeBlob::_relocation_size")                                                  \
    NEEDED(NMETHOD_METHOD, "CompiledMethod::_method|nmethod::_method")                                            \
    NEEDED(NMETHOD_ID, "nmethod::_compile_id")                                                                    \
    NEEDED(NMETHOD_STUBS, "nmethod::_stub_offset")                                                                \
    NEEDED(NMETHOD_SCOPES, "CompiledMethod::_scopes_data_begin|nmethod::_scopes_data_offset")                     \
    NEEDED(NMETHOD_PCS, "nmethod::_scopes_pcs_offset")                                                            \
    NEEDED(NMETHOD_DEOPT, "CompiledMethod::_deopt_handler_begin|nmethod::_deopt_handler_offset")                  \
    NEEDED(NMETHOD_HANDLE_DEOPT, "CompiledMethod::_deopt_mh_handler_begin|nmethod::_deopt_mh_handler_offset")     \
    NEEDED(NMETHOD_ORIGINAL_PC, "nmethod::_orig_pc_offset")                                                       \
    OPTIONAL(NMETHOD_METADATA, "nmethod::_metadata_offset")                                                       \
    OPTIONAL(NMETHOD_DEPENDENCIES, "nmethod::_dependencies_offset")                                               \
    OPTIONAL(NMETHOD_IMMUTABLE_DATA, "nmethod::_immutable_data")                                                  \
    NEEDED(PC_DESC, "PcDesc")                                                                                     \
    NEEDED(PC_OFFSET, "PcDesc::_pc_offset")                                                                       \
    NEEDED(PC_SCOPE, "PcDesc::_scope_decode_offset")                                                              \
    NEEDED(METHOD_BODY, "Method::_constMethod")                                                                   \
    NEEDED(BODY_HEADER, "ConstMethod")                                                                            \
    NEEDED(BODY_POOL, "ConstMethod::_constants")                                                                  \
    NEEDED(BODY_FLAGS, "ConstMethod::_flags|ConstMethod::_flags._flags")                                          \
    NEEDED(BODY_CODE_SIZE, "ConstMethod::_code_size")                                                             \
    NEEDED(BODY_NAME_INDEX, "ConstMethod::_name_index")                                                           \
    NEEDED(POOL_HEADER, "ConstantPool")                                                                           \
    NEEDED(POOL_CLASS, "ConstantPool::_pool_holder")                                                              \
    NEEDED(POOL_LENGTH, "ConstantPool::_length")                                                                  \
    OPTIONAL(POOL_FILE_INDEX, "ConstantPool::_source_file_name_index")                                            \
    OPTIONAL(CLASS_FILE_INDEX, "InstanceKlass::_source_file_name_index")                                          \
    NEEDED(CLASS_NAME, "Klass::_name")                                                                            \
    NEEDED(CLASS_POOL, "InstanceKlass::_constants")                                                               \
    OPTIONAL(CLASS_FIELDS, "InstanceKlass::_fields")                                                              \
    OPTIONAL(CLASS_FIELD_STREAM, "InstanceKlass::_fieldinfo_stream")                                              \
    NEEDED(SYMBOL_LENGTH, "Symbol::_length")                                                                      \
    NEEDED(SYMBOL_TEXT, "Symbol::_body[0]")                                                                       \
    OPTIONAL(THREADS, "ThreadsSMRSupport::_java_thread_list")                                                     \
    OPTIONAL(THREADS_LENGTH, "ThreadsList::_length")                                                              \
    OPTIONAL(THREADS_DATA, "ThreadsList::_threads")                                                               \
    OPTIONAL(FIRST_THREAD, "Threads::_thread_list")                                                               \
    OPTIONAL(THREAD_NEXT, "JavaThread::_next")                                                                    \
    NEEDED(THREAD_STACK_END, "JavaThread::_stack_base|Thread::_stack_base")                                       \
    NEEDED(THREAD_STACK_SIZE, "JavaThread::_stack_size|Thread::_stack_size")                                      \
    NEEDED(THREAD_STATE, "JavaThread::_thread_state")                                                             \
    NEEDED(THREAD_TERMINATED, "JavaThread::_terminated")                                                          \
    NEEDED(THREAD_OBJECT, "JavaThread::_threadObj")                                                               \
    NEEDED(THREAD_MONITOR, "JavaThread::_current_pending_monitor|Thread::_current_pending_monitor")               \
    NEEDED(THREAD_ANCHOR, "JavaThread::_anchor")                                                                  \
    NEEDED(ANCHOR_SP, "JavaFrameAnchor::_last_Java_sp")                                                           \
    NEEDED(ANCHOR_FP, "JavaFrameAnchor::_last_Java_fp")                                                           \
    OPTIONAL(FLAGS, "JVMFlag::flags")                                                                             \
    OPTIONAL(FLAG_COUNT, "JVMFlag::numFlags")                                                                     \
    OPTIONAL(FLAG, "JVMFlag")                                                                                     \
    OPTIONAL(FLAG_NAME, "JVMFlag::_name")                                                                         \
    OPTIONAL(FLAG_VALUE, "JVMFlag::_addr")                                                                        \
    OPTIONAL(FLAG_STATE, "JVMFlag::_flags")                                                                       \
    OPTIONAL(OOP_BASE, "CompressedOops::_base|CompressedOops::_narrow_oop._base|Universe::_narrow_oop._base")     \
    OPTIONAL(OOP_SHIFT, "CompressedOops::_shift|CompressedOops::_narrow_oop._shift|Universe::_narrow_oop._shift") \
    OPTIONAL(CLASS_BASE, "CompressedKlassPointers::_base|CompressedKlassPointers::_narrow_klass._base|"           \
                         "Universe::_narrow_klass._base")                                                         \
    OPTIONAL(CLASS_SHIFT, "CompressedKlassPointers::_shift|CompressedKlassPointers::_narrow_klass._shift|"        \
                          "Universe::_narrow_klass._shift")                                                       \
    OPTIONAL(STRING_CLASS, "vmClasses::_klasses[static_cast<int>(vmClassID::String_klass_knum)]|"                 \
                           "SystemDictionary::_well_known_klasses[SystemDictionary::String_klass_knum]")          \
    OPTIONAL(THREAD_CLASS, "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]|"                 \
                           "SystemDictionary::_well_known_klasses[SystemDictionary::Thread_klass_knum]")

#define RK_JVM_FIELD_ID(id, names) RK_JVM_##id,
typedef enum { RK_JVM_FIELDS(RK_JVM_FIELD_ID, RK_JVM_FIELD_ID) RK_JVM_FIELD_COUNT } RkJvmField;

typedef struct {
    uint32_t offsets[RK_JVM_FIELD_COUNT]; // of a static field: its address in the file. Of a type: its size
    uint8_t sizes[RK_JVM_FIELD_COUNT];    // 0 if this version lacks it
} RkJvmLayout;

typedef struct {
    uint64_t structs, types; // the exported pointers' addresses in the file
    RkJvmLayout layout;
    uint32_t version;

    // Addresses in the process, which never change once the machine has started. Until then `code_size` is 0.
    uint64_t code, code_size;
    uint64_t interpreter, interpreter_queue; // its code, and the StubQueue that has the size of that
    uint64_t call_stub_return;
    uint64_t compiled_name; // what blobs of compiled methods have as their name, once one has been seen

    uint32_t name_field, value_field, coder_field; // the offsets in Thread and String, once needed
} RkHotspot;
