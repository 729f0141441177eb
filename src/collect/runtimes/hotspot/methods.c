// From a Method to its name, its file and its lines.
#include "collect/runtimes/hotspot/hotspot.h"

enum { HAS_LINE_TABLE = 1, LONG_LINE_ENTRY = 0xff, LONGEST_UNIT = 3 };

// UNSIGNED5, in which a byte below 192 is the last. From 20 on, the byte 0 is not used.
uint32_t rk_jvm_read_number(const RkJvm *jvm, uint64_t *at)
{
    enum { FIRST_HIGH_BYTE = 192, BITS = 6, MOST_BYTES = 5 };
    uint32_t number = 0, unused = jvm->state->version >= 20;
    for (unsigned i = 0; i < MOST_BYTES; i++) {
        uint32_t byte = rk_vm_byte(jvm->memory, (*at)++);
        number += (byte - unused) << BITS * i;
        if (byte < FIRST_HIGH_BYTE)
            break;
    }
    return number;
}

static uint32_t read_signed_number(const RkJvm *jvm, uint64_t *at)
{
    uint32_t number = rk_jvm_read_number(jvm, at);
    return number >> 1 ^ -(number & 1);
}

static uint64_t symbol_at(const RkJvm *jvm, uint64_t pool, uint32_t index)
{
    return rk_vm_word(jvm->memory, pool + rk_jvm_offset(jvm, RK_JVM_POOL_HEADER) + index * sizeof(uint64_t));
}

bool rk_jvm_is_symbol(const RkJvm *jvm, uint64_t pool, uint32_t index, const char *text)
{
    uint64_t symbol = symbol_at(jvm, pool, index), start = symbol + rk_jvm_offset(jvm, RK_JVM_SYMBOL_TEXT);
    return rk_jvm_after_text(jvm->memory, start, text) == start + rk_jvm_get(jvm, symbol, RK_JVM_SYMBOL_LENGTH);
}

char *rk_jvm_append_unit(const char *start, char *at, uint16_t unit)
{
    enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, HALF = 0x3ff };
    uint32_t point = unit;
    if ((unit & ~HALF) == LOW_SURROGATE && at - start >= 3 && at[-3] == '\xed' && (at[-2] & 0xf0) == 0xa0) {
        at -= 3;
        point = 0x10000 + ((at[1] & 0xf) << 16 | (at[2] & 0x3f) << 10 | (unit & HALF));
    }
    int following = (point >= 0x80 || !point) + (point >= 0x800) + (point >= 0x10000);
    *at++ = (char)(following ? 0xff80 >> following | point >> 6 * following : point);
    while (following-- > 0)
        *at++ = (char)(0x80 | (point >> 6 * following & 0x3f));
    return at;
}

// A Symbol is in modified UTF-8, which encodes each unit of UTF-16 by itself. Cuts it to leave two bytes before `end`.
static char *append_symbol(const RkJvm *jvm, uint64_t symbol, char *start, const char *end)
{
    uint64_t from = symbol + rk_jvm_offset(jvm, RK_JVM_SYMBOL_TEXT);
    uint64_t to = from + rk_jvm_get(jvm, symbol, RK_JVM_SYMBOL_LENGTH);
    char *at = start;
    while (from < to && end - at >= LONGEST_UNIT + 2) {
        uint16_t unit = rk_vm_byte(jvm->memory, from++);
        int following = (unit >= 0xc0) + (unit >= 0xe0);
        for (unit &= following ? 0x3f >> following : 0x7f; following > 0; following--)
            unit = unit << 6 | (rk_vm_byte(jvm->memory, from++) & 0x3f);
        at = rk_jvm_append_unit(start, at, unit);
    }
    *at = '\0';
    return at;
}

// Its length, a random hash and two letters, without the count of references that lies among them.
static uint64_t start_of_symbol(const RkJvm *jvm, uint64_t symbol)
{
    return rk_vm_word(jvm->memory, symbol) &
           ~((uint64_t)UINT16_MAX << (rk_jvm_offset(jvm, RK_JVM_SYMBOL_LENGTH) ? 0 : 16));
}

// A class that was unloaded may leave all its addresses to another, but not the random hash at the start of its name.
uint64_t rk_jvm_method_key(const RkJvm *jvm, uint64_t method)
{
    uint64_t body = rk_jvm_get(jvm, method, RK_JVM_METHOD_BODY), pool = rk_jvm_get(jvm, body, RK_JVM_BODY_POOL);
    uint64_t index = rk_jvm_get(jvm, body, RK_JVM_BODY_NAME_INDEX), class = rk_jvm_get(jvm, pool, RK_JVM_POOL_CLASS);
    uint64_t name = rk_jvm_get(jvm, class, RK_JVM_CLASS_NAME), own_pool = rk_jvm_get(jvm, class, RK_JVM_CLASS_POOL);
    // A class that has been redefined has another pool than its old methods.
    bool is_method = index && index < rk_jvm_get(jvm, pool, RK_JVM_POOL_LENGTH) &&
                     (own_pool == pool || rk_jvm_get(jvm, own_pool, RK_JVM_POOL_CLASS) == class);
    uint64_t key = rk_vm_hash(rk_vm_hash(rk_vm_hash(method, index << 48), name), start_of_symbol(jvm, name));
    return is_method && !jvm->memory->has_failed ? key : 0;
}

int64_t rk_jvm_bci(const RkJvm *jvm, uint64_t method, uint64_t bytecode)
{
    uint64_t body = rk_jvm_get(jvm, method, RK_JVM_METHOD_BODY), size = rk_jvm_get(jvm, body, RK_JVM_BODY_CODE_SIZE);
    uint64_t bci = bytecode - body - rk_jvm_offset(jvm, RK_JVM_BODY_HEADER);
    return !size ? RK_JVM_NO_BCI : bci < size ? (int64_t)bci : INT64_MIN;
}

// The table follows the bytecodes. It has steps of the bci and the line, in no order: mostly both in a byte.
static uint32_t find_line(const RkJvm *jvm, uint64_t body, uint32_t wanted)
{
    if (!(rk_jvm_get(jvm, body, RK_JVM_BODY_FLAGS) & HAS_LINE_TABLE))
        return 0;
    uint64_t at = body + rk_jvm_offset(jvm, RK_JVM_BODY_HEADER) + rk_jvm_get(jvm, body, RK_JVM_BODY_CODE_SIZE);
    uint32_t bci = 0, line = 0, best_bci = 0, best_line = 0;
    for (uint8_t steps; (steps = rk_vm_byte(jvm->memory, at++));) {
        bci += steps == LONG_LINE_ENTRY ? read_signed_number(jvm, &at) : steps >> 3;
        line += steps == LONG_LINE_ENTRY ? read_signed_number(jvm, &at) : steps & 7;
        if (bci == wanted)
            return line;
        if (bci < wanted && bci >= best_bci) {
            best_bci = bci;
            best_line = line;
        }
    }
    return best_line;
}

static char *find_text(char *text, const char *part)
{
    while (*text && !rk_jvm_starts_with(text, part))
        text++;
    return *text ? text : NULL;
}

// From "java/util/HashMap" to "java/util/HashMap.java", by the name that the class gives its source.
static void describe_file(const RkJvm *jvm, uint64_t pool, uint64_t class, RkVmSite *site)
{
    uint32_t index = rk_jvm_has(jvm, RK_JVM_POOL_FILE_INDEX) ? rk_jvm_get(jvm, pool, RK_JVM_POOL_FILE_INDEX)
                                                             : rk_jvm_get(jvm, class, RK_JVM_CLASS_FILE_INDEX);
    size_t folder = 0;
    for (size_t at = 0; site->name[at]; at++)
        if ((site->file[at] = site->name[at]) == '/')
            folder = at + 1;
    if (index)
        append_symbol(jvm, symbol_at(jvm, pool, index), site->file + folder, site->file + sizeof site->file);
    else
        site->file[0] = '\0';
}

// What the machine makes for lambdas and method handles. Those of MethodHandle itself have a pool of their own.
static bool is_plumbing(char *class, bool has_own_pool)
{
    if (!rk_jvm_starts_with(class, "java/lang/invoke/"))
        return find_text(class, "$$Lambda");
    return has_own_pool || find_text(class, "$$Lambda") || find_text(class, "/LambdaForm$") ||
           find_text(class, "$Holder");
}

static void describe_method(const RkJvm *jvm, uint64_t method, int64_t bci, RkVmSite *site)
{
    enum { ROOM_FOR_METHOD = 128 };
    uint64_t body = rk_jvm_get(jvm, method, RK_JVM_METHOD_BODY), pool = rk_jvm_get(jvm, body, RK_JVM_BODY_POOL);
    uint64_t class = rk_jvm_get(jvm, pool, RK_JVM_POOL_CLASS);
    char *name = site->name, *limit = name + sizeof site->name;
    char *end = append_symbol(jvm, rk_jvm_get(jvm, class, RK_JVM_CLASS_NAME), name, limit - ROOM_FOR_METHOD);
    end = find_text(name, "+0x") ?: end; // a hidden class's address, which is another in each run
    *end = '\0';
    if (is_plumbing(name, rk_jvm_get(jvm, class, RK_JVM_CLASS_POOL) != pool)) {
        site->line = RK_VM_OWN_CODE;
    } else {
        site->line = find_line(jvm, body, bci < 0 ? 0 : bci);
        describe_file(jvm, pool, class, site);
    }
    for (char *at = name; at < end; at++)
        *at = (char)(*at == '/' ? '.' : *at);
    *end = '.';
    append_symbol(jvm, symbol_at(jvm, pool, rk_jvm_get(jvm, body, RK_JVM_BODY_NAME_INDEX)), end + 1, limit);
}

bool rk_jvm_describe(RkVm *vm, RkVmMemory *memory, const RkVmFrame *frame, RkVmSite *site)
{
    static const char *const places[] = {[RK_JVM_INTERPRETING] = "Interpreter",
                                         [RK_JVM_IN_COMPILED_CODE] = "Compiled",
                                         [RK_JVM_ENTERING_MONITOR] = RK_JVM_MONITOR_NAME,
                                         [RK_JVM_FROZEN] = "<Frozen-frames>"};
    memory->has_failed = false;
    site->file[0] = '\0';
    if (frame->position >= RK_JVM_NO_BCI) {
        RkJvm jvm = {&vm->hotspot, memory, .bias = vm->bias};
        describe_method(&jvm, frame->function, frame->position, site);
        // From outside, the class may have been unloaded since.
        return rk_vm_hash(rk_jvm_method_key(&jvm, frame->function), frame->position) == frame->key;
    }
    const char *place = frame->position == RK_JVM_IN_PLACE ? places[frame->function] : NULL;
    size_t at = 0;
    while (at + 1 < sizeof site->name &&
           (site->name[at] = (char)(place ? place[at] : rk_vm_byte(memory, frame->function + at))))
        at++;
    site->name[at] = '\0';
    site->line = place == places[RK_JVM_FROZEN] ? 0 : RK_VM_OWN_CODE;
    return !memory->has_failed;
}
