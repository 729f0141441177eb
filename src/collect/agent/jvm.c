// The JVMTI agent, for what runtimes/hotspot cannot read: pauses, the names of stubs, and those of compiled methods in
// a version that it does not know. It is not given to the Java machine by an option, which the machine would announce
// and the program could see. It joins from within the first search for a class after the machine has started.
#include "collect/agent/base/connection.h"
#include "collect/agent/stacks/own_stack.h"
#include "collect/agent/threads/traced_call.h"
#include "collect/runtimes/hotspot/hotspot.h"
#include "collect/shared/jvm_records.h"

#include <jvmti.h>
#include <string.h>

typedef jclass FindClass(JNIEnv *java, const char *name);

static int64_t collection_start;

static void tell(RkJvmEvent event, const void *address, uint64_t size, const char *name)
{
    RkJvmRecord record = {.header.kind = RK_RECORD_JVM, .event = event, .address = (uint64_t)address, .size = size};
    size_t length = strlen(name);
    if (rk_recorder_lives() && rk_process->image)
        rk_trace(&record.header, sizeof record, name, length < RK_LONGEST_METHOD_NAME ? length : RK_LONGEST_METHOD_NAME,
                 RK_WITHOUT_STACK);
}

static void JNICALL on_collection_start(jvmtiEnv *tool __attribute__((unused)))
{
    collection_start = rk_trace_now();
}

static void JNICALL on_collection_finish(jvmtiEnv *tool __attribute__((unused)))
{
    if (collection_start)
        tell(RK_JVM_COLLECTED, NULL, rk_trace_now() - collection_start, "");
    collection_start = 0;
}

// From "Ljava/util/HashMap;" and "get" to "java.util.HashMap.get".
static void join_names(char joined[RK_LONGEST_METHOD_NAME + 1], const char *signature, const char *method)
{
    size_t length = 0;
    for (const char *at = signature + 1; *at && length < RK_LONGEST_METHOD_NAME; at++)
        joined[length++] = (char)(*at == '/' || *at == ';' ? '.' : *at);
    for (const char *at = method; *at && length < RK_LONGEST_METHOD_NAME; at++)
        joined[length++] = *at;
    joined[length] = '\0';
}

static void JNICALL on_method_load(jvmtiEnv *tool, jmethodID method, jint size, const void *address,
                                   jint map_length __attribute__((unused)),
                                   const jvmtiAddrLocationMap *map __attribute__((unused)),
                                   const void *inlining __attribute__((unused)))
{
    jclass class;
    char *signature = NULL, *name = NULL, joined[RK_LONGEST_METHOD_NAME + 1];
    if ((*tool)->GetMethodName(tool, method, &name, NULL, NULL) == JVMTI_ERROR_NONE &&
        (*tool)->GetMethodDeclaringClass(tool, method, &class) == JVMTI_ERROR_NONE &&
        (*tool)->GetClassSignature(tool, class, &signature, NULL) == JVMTI_ERROR_NONE) {
        join_names(joined, signature, name);
        tell(RK_JVM_CODE_LOADED, address, size, joined);
    }
    (*tool)->Deallocate(tool, (unsigned char *)signature);
    (*tool)->Deallocate(tool, (unsigned char *)name);
}

static void JNICALL on_method_unload(jvmtiEnv *tool __attribute__((unused)), jmethodID method __attribute__((unused)),
                                     const void *address)
{
    tell(RK_JVM_CODE_UNLOADED, address, 0, "");
}

// The interpreter, and the stubs between methods.
static void JNICALL on_code(jvmtiEnv *tool __attribute__((unused)), const char *name, const void *address, jint size)
{
    tell(RK_JVM_CODE_LOADED, address, size, name ?: "");
}

static const uint8_t *load_page(RkVmMemory *memory __attribute__((unused)), uint64_t page,
                                size_t entry __attribute__((unused)))
{
    return rk_can_read(page) ? (const uint8_t *)page : NULL;
}

// Returns whether the machine's frames can be read. If so, its compilers will note the inlined method and the line of
// every instruction, and not only of calls and loops. Listening to CompiledMethodLoad does the same, but costs the
// machine a thread's work for each method.
static bool prepare_frames(JNIEnv *java)
{
    RkVmMemory memory = {.load_page = load_page};
    struct dl_find_object found;
    RkImage image;
    RkVm vm;
    if (_dl_find_object((void *)(*java)->GetVersion, &found) != 0)
        return false;
    rk_describe_image(&image, &found);
    if (!rk_vm_recognize(&vm, &image) || vm.id != RK_VM_HOTSPOT || vm.refusal)
        return false;
    vm.identity = rk_identify_object(found.dlfo_link_map, &image);
    vm.bias = found.dlfo_link_map->l_addr;
    RkJvm jvm = {&vm.hotspot, &memory, vm.bias, .is_own = true};
    if (!rk_jvm_has_started(&vm, &jvm))
        return false;
    bool *flag = (bool *)rk_jvm_unset_flag(&jvm, "DebugNonSafepoints");
    if (flag)
        *flag = true;
    return true;
}

// With what has happened so far, for events about code.
static void listen_to(jvmtiEnv *tool, jvmtiEvent event)
{
    (*tool)->SetEventNotificationMode(tool, JVMTI_ENABLE, event, NULL);
    if (event == JVMTI_EVENT_DYNAMIC_CODE_GENERATED || event == JVMTI_EVENT_COMPILED_METHOD_LOAD)
        (*tool)->GenerateEvents(tool, event);
}

static void subscribe(jvmtiEnv *tool, bool has_frames)
{
    static const jvmtiCapabilities needs = {.can_generate_garbage_collection_events = 1,
                                            .can_generate_compiled_method_load_events = 1};
    static const jvmtiEventCallbacks callbacks = {.GarbageCollectionStart = on_collection_start,
                                                  .GarbageCollectionFinish = on_collection_finish,
                                                  .CompiledMethodLoad = on_method_load,
                                                  .CompiledMethodUnload = on_method_unload,
                                                  .DynamicCodeGenerated = on_code};
    // No more of the table than every version of the interface has.
    jint size = offsetof(jvmtiEventCallbacks, ObjectFree);
    if ((*tool)->AddCapabilities(tool, &needs) != JVMTI_ERROR_NONE ||
        (*tool)->SetEventCallbacks(tool, &callbacks, size) != JVMTI_ERROR_NONE)
        return;
    rk_process->has_marks = true;
    tell(RK_JVM_STARTED, NULL, has_frames, "");
    listen_to(tool, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH);
    listen_to(tool, JVMTI_EVENT_GARBAGE_COLLECTION_START);
    listen_to(tool, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    if (!has_frames) {
        listen_to(tool, JVMTI_EVENT_COMPILED_METHOD_UNLOAD);
        listen_to(tool, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    }
}

// A machine that is still starting refuses to give its tool interface.
static void join(JNIEnv *java)
{
    static _Atomic bool has_joined;
    JavaVM *machine;
    jvmtiEnv *tool;
    if (has_joined || !rk_recorder_lives() || !rk_process->image || atomic_exchange(&has_joined, true))
        return;
    if ((*java)->GetJavaVM(java, &machine) == JNI_OK &&
        (*machine)->GetEnv(machine, (void **)&tool, JVMTI_VERSION_1_0) == JNI_OK)
        subscribe(tool, prepare_frames(java));
    else
        has_joined = false;
}

// A program that embeds the machine may have loaded it where RTLD_NEXT does not look.
static FindClass *find_original(JNIEnv *java)
{
    static const char name[] = "JVM_FindClassFromBootLoader";
    FindClass *next = (FindClass *)dlsym(RTLD_NEXT, name);
    struct dl_find_object machine;
    if (next || _dl_find_object((void *)(*java)->GetVersion, &machine) != 0)
        return next;
    void *library = dlopen(machine.dlfo_link_map->l_name, RTLD_LAZY | RTLD_NOLOAD);
    return library ? (FindClass *)dlsym(library, name) : NULL;
}

// The launcher calls this before it loads the main class, and so does every class loader that asks its parents.
RK_EXPORT jclass JVM_FindClassFromBootLoader(JNIEnv *java, const char *name)
{
    static FindClass *_Atomic original;
    if (!original)
        original = find_original(java);
    join(java);
    return original ? original(java, name) : NULL;
}
