// A thread that `threading` starts has Thread._bootstrap for its outermost frame. Its name is `self._name` there.
#include "collect/runtimes/python/python.h"

enum {
    TP_BASICSIZE = 32,
    TP_DICTOFFSET = 288,
    INLINE_VALUES = 1 << 2,
    MANAGED_DICT = 1 << 4,
    MA_KEYS = 32,
    MA_VALUES = 40,
    MOST_ATTRIBUTES = 64, // Thread.__init__ sets `_name` early
    WORD = 8,
};

// An object's attributes. With no `values`, each is beside its key.
typedef struct {
    uint64_t keys, values;
} Attributes;

static Attributes of_dict(const RkPython *python, RkVmMemory *memory, uint64_t dict)
{
    uint64_t values = rk_vm_word(memory, dict + MA_VALUES);
    return (Attributes){rk_vm_word(memory, dict + MA_KEYS), values + (values && python->layout.minor >= 13 ? WORD : 0)};
}

// From 3.11 on, an object has a `dict` only once something asks for it. Until then its class holds the keys.
static Attributes find_attributes(const RkPython *python, RkVmMemory *memory, uint64_t object)
{
    enum { VALUES_3_11 = -4 * WORD, DICT = -3 * WORD, CACHED_KEYS_3_11 = 872, CACHED_KEYS = 880, VALUES_VALID = 3 };
    uint8_t minor = python->layout.minor;
    uint64_t type = rk_vm_word(memory, object + RK_PY_OB_TYPE), flags = rk_vm_word(memory, type + RK_PY_TP_FLAGS);
    if (minor < 11)
        return of_dict(python, memory, rk_vm_word(memory, object + rk_vm_word(memory, type + TP_DICTOFFSET)));
    if (!(flags & MANAGED_DICT))
        return (Attributes){0};
    uint64_t dict = rk_vm_word(memory, object + DICT), values = 0;
    if (minor == 11) {
        values = rk_vm_word(memory, object + VALUES_3_11);
    } else if (minor == 12) {
        values = dict & 1 ? dict + 1 : 0;
    } else if (flags & INLINE_VALUES) {
        uint64_t header = object + rk_vm_word(memory, type + TP_BASICSIZE);
        values = rk_vm_byte(memory, header + VALUES_VALID) ? header + WORD : 0;
    }
    return values ? (Attributes){rk_vm_word(memory, type + (minor == 11 ? CACHED_KEYS_3_11 : CACHED_KEYS)), values}
                  : of_dict(python, memory, dict);
}

// The entries of a PyDictKeysObject follow its hash table. Each has a key and a value, and some a hash before those.
typedef struct {
    uint64_t first_key, stride, count;
} Entries;

static Entries find_entries(const RkPython *python, RkVmMemory *memory, uint64_t keys)
{
    if (python->layout.minor < 11) {
        enum { DK_SIZE = 8, DK_NENTRIES = 32, DK_INDICES = 40 };
        uint64_t size = rk_vm_word(memory, keys + DK_SIZE), width = size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : 4;
        return (Entries){keys + DK_INDICES + size * width + WORD, UINT64_C(3) * WORD,
                         rk_vm_word(memory, keys + DK_NENTRIES)};
    }
    enum { DK_LOG2_INDEX_BYTES = 9, DK_KIND = 10, DK_NENTRIES = 24, DK_INDICES = 32, GENERAL_KEYS = 0 };
    uint64_t hash_size = rk_vm_byte(memory, keys + DK_KIND) == GENERAL_KEYS ? WORD : 0;
    return (Entries){keys + DK_INDICES + (UINT64_C(1) << rk_vm_byte(memory, keys + DK_LOG2_INDEX_BYTES) % 32) +
                         hash_size,
                     hash_size + UINT64_C(2) * WORD, rk_vm_word(memory, keys + DK_NENTRIES)};
}

static bool is_text(RkPython *python, RkVmMemory *memory, uint64_t object, const char *wanted)
{
    char text[32];
    return object && rk_vm_word(memory, object + RK_PY_OB_SIZE) == __builtin_strlen(wanted) &&
           rk_python_read_string(python, memory, object, text, sizeof text) && rk_python_ends_with(text, wanted);
}

static uint64_t find_name(RkPython *python, RkVmMemory *memory, uint64_t thread)
{
    Attributes attributes = find_attributes(python, memory, thread);
    Entries entries = find_entries(python, memory, attributes.keys);
    for (uint64_t i = 0; i < entries.count && i < MOST_ATTRIBUTES && !memory->has_failed; i++) {
        uint64_t key = entries.first_key + i * entries.stride;
        if (is_text(python, memory, rk_vm_word(memory, key), "_name"))
            return rk_vm_word(memory, attributes.values ? attributes.values + i * WORD : key + WORD);
    }
    return 0;
}

void rk_python_read_thread_name(RkPython *python, RkVmMemory *memory, char name[RK_VM_THREAD_NAME_SIZE])
{
    const RkPythonLayout *layout = &python->layout;
    uint64_t frame = python->outermost_frame;
    uint64_t code = rk_vm_word(memory, frame + layout->frame.code) & ~(uint64_t)RK_PY_TAG_BITS;
    if (!is_text(python, memory, rk_vm_word(memory, code + layout->code.name),
                 layout->minor < 11 ? "_bootstrap" : "Thread._bootstrap"))
        return;
    uint64_t self = rk_vm_word(memory, frame + layout->frame.localsplus) & ~(uint64_t)RK_PY_TAG_BITS;
    uint64_t string = find_name(python, memory, self);
    // Another thread may be renaming this one.
    if (!rk_python_read_string(python, memory, string, name, RK_VM_THREAD_NAME_SIZE) ||
        find_name(python, memory, self) != string)
        name[0] = '\0';
}
