// Finds a thread's JavaThread, and its name in the Java heap. The kernel has only 15 bytes of that, and none of main's.
#include "collect/runtimes/hotspot/hotspot.h"

enum { THREAD_IN_JAVA = 8, MOST_THREADS = 1 << 20 };
enum { NOT_TERMINATED = 0xdead - 3 }; // or in older versions the next number

static bool has_on_stack(const RkJvm *jvm, uint64_t thread, uint64_t sp)
{
    return thread &&
           rk_jvm_get(jvm, thread, RK_JVM_THREAD_STACK_END) - sp < rk_jvm_get(jvm, thread, RK_JVM_THREAD_STACK_SIZE) &&
           rk_jvm_get(jvm, thread, RK_JVM_THREAD_TERMINATED) - NOT_TERMINATED <= 1;
}

// The youngest first, since a thread is sought only once.
static uint64_t search_threads(const RkJvm *jvm, uint64_t sp)
{
    if (rk_jvm_has(jvm, RK_JVM_FIRST_THREAD)) {
        RkVmCircleCheck check = {0};
        for (uint64_t thread = rk_jvm_static(jvm, RK_JVM_FIRST_THREAD); thread && !rk_vm_runs_in_circle(&check, thread);
             thread = rk_jvm_get(jvm, thread, RK_JVM_THREAD_NEXT))
            if (has_on_stack(jvm, thread, sp))
                return thread;
        return 0;
    }
    uint64_t list = rk_jvm_static(jvm, RK_JVM_THREADS), threads = rk_jvm_get(jvm, list, RK_JVM_THREADS_DATA);
    for (uint64_t i = rk_jvm_get(jvm, list, RK_JVM_THREADS_LENGTH); i-- > 0 && i < MOST_THREADS;) {
        uint64_t thread = rk_vm_word(jvm->memory, threads + i * sizeof thread);
        if (has_on_stack(jvm, thread, sp))
            return thread;
    }
    return 0;
}

uint64_t rk_jvm_find_thread(const RkJvm *jvm, RkVmWalk *walk, uint64_t sp)
{
    uint64_t *hint = &walk->thread_hints[walk->tid % RK_VM_THREAD_HINTS];
    if (!has_on_stack(jvm, *hint, sp))
        *hint = search_threads(jvm, sp);
    jvm->memory->has_failed = false;
    return *hint;
}

enum { ARRAY_LENGTH_SIZE = 4 }; // of the machine's own Array

// Before 21, six 16-bit numbers for each field. The last two have the offset above a tag.
static uint32_t find_field_in_array(const RkJvm *jvm, uint64_t array, uint64_t pool, const char *name)
{
    enum { ENTRY = 12, NAME = 2, LOW = 8, HIGH = 10, TAG_BITS = 2 };
    RkVmMemory *memory = jvm->memory;
    uint64_t at = array + ARRAY_LENGTH_SIZE, end = at + 2 * rk_vm_read(memory, array, ARRAY_LENGTH_SIZE);
    for (; at + ENTRY <= end && !memory->has_failed; at += ENTRY)
        if (rk_jvm_is_symbol(jvm, pool, rk_vm_read(memory, at + NAME, 2), name))
            return (rk_vm_read(memory, at + HIGH, 2) << 16 | rk_vm_read(memory, at + LOW, 2)) >> TAG_BITS;
    return 0;
}

// Two counts; then each field's name, signature, offset, access and flags, and a number for some of those flags.
static uint32_t find_field_in_stream(const RkJvm *jvm, uint64_t array, uint64_t pool, const char *name)
{
    enum { NAME, OFFSET = 2, FLAGS = 4, NUMBERS, FLAGS_WITH_NUMBERS = 1 << 0 | 1 << 2 | 1 << 4 };
    uint64_t at = array + ARRAY_LENGTH_SIZE;
    uint32_t count = rk_jvm_read_number(jvm, &at), field[NUMBERS];
    for (rk_jvm_read_number(jvm, &at); count > 0 && !jvm->memory->has_failed; count--) {
        for (size_t i = 0; i < NUMBERS; i++)
            field[i] = rk_jvm_read_number(jvm, &at);
        if (rk_jvm_is_symbol(jvm, pool, field[NAME], name))
            return field[OFFSET];
        for (uint32_t flags = field[FLAGS] & FLAGS_WITH_NUMBERS; flags; flags &= flags - 1)
            rk_jvm_read_number(jvm, &at);
    }
    return 0;
}

static uint32_t find_field(const RkJvm *jvm, RkJvmField known_class, const char *name)
{
    uint64_t class = rk_jvm_static(jvm, known_class), pool = rk_jvm_get(jvm, class, RK_JVM_CLASS_POOL);
    uint32_t offset = rk_jvm_has(jvm, RK_JVM_CLASS_FIELDS)
                          ? find_field_in_array(jvm, rk_jvm_get(jvm, class, RK_JVM_CLASS_FIELDS), pool, name)
                          : find_field_in_stream(jvm, rk_jvm_get(jvm, class, RK_JVM_CLASS_FIELD_STREAM), pool, name);
    return jvm->memory->has_failed ? 0 : offset;
}

// The size of the object's header if it is a String, else 0. A compact header has the class in its high bits.
static size_t string_header_size(const RkJvm *jvm, uint64_t oop)
{
    enum { MARK_SIZE = 8, COMPACT_SHIFT = 42 };
    uint64_t class = (rk_jvm_static(jvm, RK_JVM_STRING_CLASS) - rk_jvm_static(jvm, RK_JVM_CLASS_BASE)) >>
                     rk_jvm_static(jvm, RK_JVM_CLASS_SHIFT) % 64;
    size_t size = rk_vm_read(jvm->memory, oop + MARK_SIZE, sizeof(uint32_t)) == class ? MARK_SIZE + sizeof(uint32_t)
                  : rk_vm_word(jvm->memory, oop) >> COMPACT_SHIFT == class            ? MARK_SIZE
                                                                                      : 0;
    return jvm->memory->has_failed ? 0 : size;
}

// How the heap's options have an oop stored. Generational ZGC keeps colors below it, whose number they tell themselves.
typedef enum { NARROW, WIDE, COLORED, ENCODINGS } Encoding;

static uint64_t read_oop(const RkJvm *jvm, uint64_t address, Encoding encoding)
{
    enum { FIRST_REMAP_BIT = 12, REMAP_BITS = 0xf };
    if (encoding == NARROW)
        return rk_jvm_static(jvm, RK_JVM_OOP_BASE) +
               (rk_vm_read(jvm->memory, address, sizeof(uint32_t)) << rk_jvm_static(jvm, RK_JVM_OOP_SHIFT) % 64);
    uint64_t word = rk_vm_word(jvm->memory, address);
    return encoding == WIDE ? word : word >> (FIRST_REMAP_BIT + __builtin_ffsll(word >> FIRST_REMAP_BIT & REMAP_BITS));
}

// Where the thread's java.lang.Thread is referred to, outside the heap.
static uint64_t find_root(const RkJvm *jvm, uint64_t thread)
{
    uint64_t field = thread + rk_jvm_offset(jvm, RK_JVM_THREAD_OBJECT);
    return jvm->state->version >= 16 ? rk_vm_word(jvm->memory, field) : field; // an OopHandle
}

// A collector may be moving these objects. So the String is checked before and after, and its text for sense.
static bool read_name(const RkJvm *jvm, uint64_t thread, Encoding encoding, char name[RK_VM_THREAD_NAME_SIZE])
{
    enum { LONGEST = 4096, ROOM = 4 };
    const RkHotspot *state = jvm->state;
    uint64_t string =
        read_oop(jvm, read_oop(jvm, find_root(jvm, thread), encoding ?: WIDE) + state->name_field, encoding);
    size_t header = string_header_size(jvm, string);
    if (!header)
        return false;
    uint64_t array = read_oop(jvm, string + state->value_field, encoding), from = array + header + sizeof(uint32_t);
    uint64_t size = rk_vm_read(jvm->memory, array + header, sizeof(uint32_t));
    bool is_wide = rk_vm_byte(jvm->memory, string + state->coder_field);
    char *at = name;
    for (uint64_t i = 0; i < size && at + ROOM <= name + RK_VM_THREAD_NAME_SIZE; i += 1 + is_wide) {
        uint16_t unit = is_wide ? rk_vm_read(jvm->memory, from + i, 2) : rk_vm_byte(jvm->memory, from + i);
        if (unit < ' ')
            return false;
        at = rk_jvm_append_unit(name, at, unit);
    }
    *at = '\0';
    return size < LONGEST && string_header_size(jvm, string) &&
           array == read_oop(jvm, string + state->value_field, encoding);
}

// Only a thread that runs Java holds a collector up. Any other could be preempted between a page's check and its use
// for as long as it takes to move the name and unmap the page. So it takes that chance only once, and again if its
// Thread has moved.
static bool may_read_own_name(const RkJvm *jvm, RkVmWalk *walk, uint64_t thread)
{
    if (rk_jvm_get(jvm, thread, RK_JVM_THREAD_STATE) == THREAD_IN_JAVA)
        return true;
    uint64_t *last = &walk->thread_hints[1]; // the calling thread needs only the first
    uint64_t object = rk_vm_word(jvm->memory, find_root(jvm, thread));
    bool is_first = *last != object;
    *last = object;
    return is_first;
}

void rk_jvm_read_thread_name(const RkJvm *jvm, RkVmWalk *walk, uint64_t thread)
{
    if (jvm->is_own && !may_read_own_name(jvm, walk, thread))
        return;
    RkHotspot *state = jvm->state;
    state->name_field = state->name_field ?: find_field(jvm, RK_JVM_THREAD_CLASS, "name");
    state->value_field = state->value_field ?: find_field(jvm, RK_JVM_STRING_CLASS, "value");
    state->coder_field = state->coder_field ?: find_field(jvm, RK_JVM_STRING_CLASS, "coder");
    for (Encoding encoding = 0; encoding < ENCODINGS && state->name_field && state->value_field && state->coder_field;
         encoding++) {
        jvm->memory->has_failed = false;
        // Once `main` has returned, the launcher gives its thread this name, which would hide the one it worked under.
        if (read_name(jvm, thread, encoding, walk->thread_name) &&
            !rk_jvm_starts_with(walk->thread_name, "DestroyJavaVM"))
            return;
    }
    walk->thread_name[0] = '\0';
}
