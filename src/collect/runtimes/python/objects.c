// Reads CPython's code objects and strings.
#include "collect/runtimes/python/python.h"
#include "collect/runtimes/utf8.h"

enum { UNICODE_SUBCLASS = 1 << 28, LONGEST_STRING = 1 << 24, HASHED_WORDS = 4 };

bool rk_python_is_code(RkPython *python, RkVmMemory *memory, uint64_t object)
{
    uint64_t type = rk_vm_word(memory, object + RK_PY_OB_TYPE);
    if (python->code_type)
        return type == python->code_type;
    uint64_t name = rk_vm_word(memory, type + RK_PY_TP_NAME);
    for (size_t i = 0; i < sizeof "code"; i++)
        if (rk_vm_byte(memory, name + i) != (uint8_t) "code"[i])
            return false;
    python->code_type = type;
    return true;
}

typedef struct {
    uint64_t data;
    uint64_t length;
    size_t width; // of a character; 0 if the object is no string
} String;

static inline String find_string(RkPython *python, RkVmMemory *memory, uint64_t object)
{
    uint64_t type = rk_vm_word(memory, object + RK_PY_OB_TYPE), length = rk_vm_word(memory, object + RK_PY_OB_SIZE);
    if (type != python->string_type && !(rk_vm_word(memory, type + RK_PY_TP_FLAGS) & UNICODE_SUBCLASS))
        return (String){0};
    // The bit-fields are interned:2, kind:3, compact:1 and ascii:1.
    uint8_t state = rk_vm_byte(memory, object + RK_PY_STRING_STATE), width = state >> 2 & 7;
    bool is_compact = state >> 5 & 1, is_ascii = state >> 6 & 1;
    if (length > LONGEST_STRING || (width != 1 && width != 2 && width != 4))
        return (String){0};
    uint64_t data =
        object + (is_compact && is_ascii ? python->layout.string.ascii_size : python->layout.string.compact_size);
    python->string_type = is_compact ? type : python->string_type; // only `str` itself is ever compact
    return (String){is_compact ? data : rk_vm_word(memory, data), length, width};
}

// The size and the last few words. `data` is aligned, and what follows its end may be anything.
static inline uint64_t hash_end(RkVmMemory *memory, uint64_t hash, uint64_t data, uint64_t size)
{
    uint64_t words = size / sizeof(uint64_t), rest = size % sizeof(uint64_t);
    hash = rk_vm_hash(hash, data + (size << 48));
    for (uint64_t i = words > HASHED_WORDS ? words - HASHED_WORDS : 0; i < words; i++)
        hash = rk_vm_hash(hash, rk_vm_word(memory, data + i * sizeof(uint64_t)));
    return rest ? rk_vm_hash(hash, rk_vm_word(memory, data + size - rest) << (64 - 8 * rest)) : hash;
}

static inline uint64_t hash_string(RkPython *python, RkVmMemory *memory, uint64_t hash, uint64_t object)
{
    String string = find_string(python, memory, object);
    memory->has_failed |= !string.width;
    return hash_end(memory, hash, string.data, string.length * string.width);
}

// Addresses alone will not do: the allocator gives those of a freed module or `exec` to the very next one.
uint64_t rk_python_hash_code(RkPython *python, RkVmMemory *memory, uint64_t code)
{
    const RkPythonLayout *layout = &python->layout;
    uint64_t lines = rk_vm_word(memory, code + layout->code.linetable);
    uint64_t name = hash_string(python, memory, code, rk_vm_word(memory, code + layout->code.name));
    uint64_t file = hash_string(python, memory, rk_vm_int(memory, code + layout->code.firstlineno),
                                rk_vm_word(memory, code + layout->code.filename));
    return hash_end(memory, rk_vm_hash(name, 0) + file, lines + RK_PY_BYTES_DATA,
                    rk_vm_word(memory, lines + RK_PY_OB_SIZE));
}

bool rk_python_read_string(RkPython *python, RkVmMemory *memory, uint64_t object, char *text, size_t size)
{
    String string = find_string(python, memory, object);
    const char *last = text + size - sizeof(uint32_t) - 1;
    for (uint64_t i = 0; i < string.length && text <= last; i++) {
        uint64_t at = string.data + i * string.width;
        uint32_t character = string.width == 1   ? rk_vm_byte(memory, at)
                             : string.width == 2 ? rk_vm_read(memory, at, 2)
                                                 : rk_vm_read(memory, at, 4);
        // A file name's undecodable bytes are kept as the surrogates U+DC80 to U+DCFF.
        if (character >> 7 == 0xdc80 >> 7)
            *text++ = (char)character;
        else
            text = rk_append_utf8(text, character ?: '?');
    }
    *text = '\0';
    return string.width && !memory->has_failed;
}

// Not with strcmp, which may be a sanitizer's.
bool rk_python_ends_with(const char *text, const char *end)
{
    size_t length = __builtin_strlen(text), left = __builtin_strlen(end);
    while (left > 0 && length > 0 && text[length - 1] == end[left - 1]) {
        length--;
        left--;
    }
    return left == 0;
}
