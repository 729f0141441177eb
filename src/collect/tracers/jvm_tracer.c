// Takes in what the agent tells of a Java machine: its pauses, and the names of its compiled code.
#include "collect/shared/jvm_records.h"
#include "collect/watch/watch.h"

#define FRAME_POINTER_OPTION "-XX:+PreserveFramePointer"

// The option may also come from JAVA_TOOL_OPTIONS and the like.
static bool keeps_frame_pointers(const RkProcess *process)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", process->pid), *environment = NULL;
    size_t size = 0;
    return strstr(process->command_line ?: "", FRAME_POINTER_OPTION) ||
           (g_file_get_contents(path, &environment, &size, NULL) &&
            memmem(environment, size, FRAME_POINTER_OPTION, strlen(FRAME_POINTER_OPTION)));
}

static void *create(const RkTracerContext *context)
{
    return context->writer;
}

static void read_record(void *writer, const RkTraceEvent *event, const RkRecord *header)
{
    RkProcess *process = event->process->watched;
    const RkJvmRecord *record = (const RkJvmRecord *)header;
    switch ((RkJvmEvent)record->event) {
    case RK_JVM_STARTED:
        rk_writer_declare_collections(writer);
        if (!record->size && !keeps_frame_pointers(process))
            rk_writer_set_warning(
                writer, "java-frames",
                "the frames of this Java machine cannot be read; unless it runs with " FRAME_POINTER_OPTION
                ", stacks lack its compiled callers, whose inclusive values are then too low");
        break;
    case RK_JVM_COLLECTED:
        rk_writer_add_collection(writer, rk_process_id(process), record->header.time, (int64_t)record->size);
        break;
    case RK_JVM_CODE_LOADED:
        rk_jit_add(rk_process_jit(process), record->address, record->address + record->size, record->name);
        break;
    case RK_JVM_CODE_UNLOADED:
        rk_jit_remove(rk_process_jit(process), record->address);
        break;
    }
}

const RkTracer rk_jvm_tracer = {
    .create = create,
    .kind = RK_RECORD_JVM,
    .least_record_size = sizeof(RkJvmRecord),
    .needs_no_thread = true,
    .read = read_record,
};
