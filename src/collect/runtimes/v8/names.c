// A function's name, file and line, from V8's strings.
#include "collect/runtimes/utf8.h"
#include "collect/runtimes/v8/v8.h"

// A string's type is a set of bits.
enum { SEQUENTIAL, CONS, EXTERNAL, SLICED, THIN = 5, SHAPE = 7, ONE_BYTE = 8, UNCACHED = 16, FIRST_NON_STRING = 128 };
enum { STRING_LENGTH = 12, STRING_FIRST = 16, STRING_SECOND = 24, MOST_LINKS = 64 };
enum { SCRIPT_SOURCE = 8, SCRIPT_NAME = 16, SCRIPT_LINE_OFFSET = 24 };
enum { SCOPE_LOCAL_COUNT = 2, MOST_INLINE_LOCALS = 74 };
enum { MARK_DISTANCE = 32 << 10, MARK_COUNT_BITS = 24 };

typedef struct {
    uint64_t data; // 0 if the characters do not lie together
    uint32_t length, width;
} Characters;

static uint32_t string_length(RkVmMemory *memory, uint64_t object)
{
    return rk_v8_type(memory, object) < FIRST_NON_STRING ? rk_vm_int(memory, object + STRING_LENGTH) : 0;
}

// Those of the string from `index` on, as far as they lie together.
static Characters characters_at(RkVmMemory *memory, uint64_t string, uint32_t index)
{
    uint32_t left = string_length(memory, string) - index;
    for (int links = 0; links < MOST_LINKS && index < string_length(memory, string); links++) {
        unsigned type = rk_v8_type(memory, string), shape = type & SHAPE, width = type & ONE_BYTE ? 1 : 2;
        uint32_t length = string_length(memory, string) - index;
        left = length < left ? length : left;
        if (shape == EXTERNAL && type & UNCACHED)
            break;
        if (shape == SEQUENTIAL || shape == EXTERNAL) {
            uint64_t data = shape == EXTERNAL ? rk_vm_word(memory, string + STRING_SECOND) : string + STRING_FIRST;
            return (Characters){data + (uint64_t)index * width, left, width};
        }
        uint64_t part = rk_v8_field(memory, string, STRING_FIRST);
        if (shape == SLICED)
            index += rk_v8_smi(memory, string + STRING_SECOND);
        if (shape == CONS && index >= string_length(memory, part)) {
            index -= string_length(memory, part);
            part = rk_v8_field(memory, string, STRING_SECOND);
        }
        string = part;
    }
    return (Characters){0};
}

static uint32_t character_at(RkVmMemory *memory, uint64_t string, uint32_t index)
{
    Characters at = characters_at(memory, string, index);
    return !at.data ? 0 : at.width == 1 ? rk_vm_byte(memory, at.data) : rk_vm_read(memory, at.data, 2);
}

// Returns the end of the text.
static char *read_string(RkVmMemory *memory, uint64_t string, char *text, size_t size)
{
    const char *last = text + size - sizeof(uint32_t) - 1;
    for (uint32_t i = 0, length = string_length(memory, string); i < length && text <= last; i++) {
        uint32_t character = character_at(memory, string, i);
        if (character >> 10 == 0xd800 >> 10 && character_at(memory, string, i + 1) >> 10 == 0xdc00 >> 10)
            character = 0x10000 + ((character & 0x3ff) << 10 | (character_at(memory, string, ++i) & 0x3ff));
        text = rk_append_utf8(text, character && character >> 11 != 0xd800 >> 11 ? character : '?');
    }
    *text = '\0';
    return text;
}

static uint32_t count_in_word(uint64_t word, uint32_t width)
{
    uint64_t ones = width == 1 ? 0x0101010101010101 : 0x0001000100010001, low = ones * ((1U << (8 * width - 1)) - 1);
    word ^= ones * '\n';
    uint64_t zeros = ~(((word & low) + low) | word | low) >> (8 * width - 1);
    return zeros * ones >> (64 - 8 * width);
}

// -1 if they cannot be read.
static int64_t count_newlines(RkVmMemory *memory, uint64_t source, uint32_t from, uint32_t to)
{
    int64_t count = 0;
    while (from < to) {
        Characters run = characters_at(memory, source, from);
        if (!run.data || memory->has_failed)
            return -1;
        run.length = run.length < to - from ? run.length : to - from;
        from += run.length;
        for (uint64_t at = run.data, end = at + (uint64_t)run.length * run.width; at < end;) {
            bool is_whole = at % RK_V8_WORD == 0 && end - at >= RK_V8_WORD;
            count += is_whole ? count_in_word(rk_vm_word(memory, at), run.width)
                              : (run.width == 1 ? rk_vm_byte(memory, at) : rk_vm_read(memory, at, 2)) == '\n';
            at += is_whole ? RK_V8_WORD : run.width;
        }
    }
    return memory->has_failed ? -1 : count;
}

// V8 makes a table of lines only for a stack trace, and a bundle has megabytes, so counts are kept on the way.
static uint32_t find_line(uint64_t *marks, RkVmMemory *memory, uint64_t script, uint32_t position)
{
    uint64_t source = rk_v8_field(memory, script, SCRIPT_SOURCE);
    uint64_t hash = rk_vm_hash(script, rk_vm_word(memory, script + RK_V8_SCRIPT_ID) + string_length(memory, source));
    uint64_t first = hash % RK_V8_LINE_MARKS, tag = hash >> MARK_COUNT_BITS;
    uint32_t mark = position / MARK_DISTANCE;
    while (mark && marks[(first + mark) % RK_V8_LINE_MARKS] >> MARK_COUNT_BITS != (tag ^ mark))
        mark--;
    int64_t lines = mark ? (int64_t)(marks[(first + mark) % RK_V8_LINE_MARKS] % (1 << MARK_COUNT_BITS)) : 0;
    for (;;) {
        uint32_t from = mark++ * MARK_DISTANCE, to = position - from < MARK_DISTANCE ? position : from + MARK_DISTANCE;
        int64_t more = count_newlines(memory, source, from, to);
        lines += more;
        if (more < 0 || lines >> MARK_COUNT_BITS)
            return 0;
        if (to == position)
            break;
        marks[(first + mark) % RK_V8_LINE_MARKS] = (tag ^ mark) << MARK_COUNT_BITS | lines;
    }
    lines += 1 + rk_v8_smi(memory, script + SCRIPT_LINE_OFFSET);
    return lines > 0 ? lines : 0;
}

typedef struct {
    uint64_t name;
    int32_t start;
} Definition;

// After a ScopeInfo's locals come the function's name and a number; the name that V8 infers from an assignment, unless
// it is a whole script; and in older versions its position.
static Definition read_scope(const RkV8 *v8, RkVmMemory *memory, uint64_t scope)
{
    uint64_t slots = scope + RK_V8_WORD;
    uint64_t locals = (uint32_t)rk_v8_smi(memory, slots + (uint64_t)SCOPE_LOCAL_COUNT * RK_V8_WORD);
    uint64_t at = slots + (v8->scope_first_variable + locals + (locals > MOST_INLINE_LOCALS ? 1 : locals)) * RK_V8_WORD;
    uint64_t name = rk_v8_field(memory, at, 0);
    at += (uint64_t)2 * RK_V8_WORD;
    // What follows a script's may be the next object's map, or lie in no page.
    bool had_failed = memory->has_failed;
    if (at % RK_VM_PAGE_SIZE == 0)
        rk_vm_forget_pages(memory);
    uint64_t inferred = rk_v8_field(memory, at, 0);
    memory->has_failed = had_failed;
    at = v8->version.scope_start ? slots + (uint64_t)v8->version.scope_start * RK_V8_WORD
                                 : at + (inferred ? RK_V8_WORD : 0);
    return (Definition){string_length(memory, name) ? name : inferred, rk_v8_smi(memory, at)};
}

// Counted from 1. A minified script may be one line, so this goes back in ever smaller steps.
static uint32_t find_column(uint64_t *marks, RkVmMemory *memory, uint64_t script, uint32_t position, uint32_t line)
{
    enum { STEP_RATIO = 32 };
    uint64_t source = rk_v8_field(memory, script, SCRIPT_SOURCE);
    uint32_t start = position;
    for (uint32_t step = MARK_DISTANCE; step; step /= STEP_RATIO) {
        for (uint32_t from; start > 0; start = from) {
            from = (start - 1) / step * step;
            if (step == MARK_DISTANCE ? find_line(marks, memory, script, from) != line
                                      : count_newlines(memory, source, from, start) != 0)
                break;
        }
    }
    return position - start + 1;
}

static char *append_number(char *text, uint32_t number)
{
    char *end = text + 1;
    for (uint32_t rest = number; rest >= 10; rest /= 10)
        end++;
    for (char *digit = end; digit > text; number /= 10)
        *--digit = (char)('0' + number % 10);
    *end = '\0';
    return end;
}

// NAME:LINE:COLUMN. Whoever reads the experiment keeps the numbers only where they tell namesakes apart.
static void read_name(uint64_t *marks, RkVmMemory *memory, uint64_t script, Definition definition, RkVmSite *site)
{
    static const char anonymous[] = "(anonymous)";
    char *end = read_string(memory, definition.name, site->name, sizeof site->name - 2 * sizeof ":4294967295");
    for (const char *at = end == site->name ? anonymous : ""; *at;)
        *end++ = *at++;
    uint32_t line = definition.start < 0 ? 0 : find_line(marks, memory, script, definition.start);
    *end++ = ':';
    end = append_number(end, line);
    *end++ = ':';
    append_number(end, line ? find_column(marks, memory, script, definition.start, line) : 0);
}

static int hex_digit(char digit)
{
    return digit >= '0' && digit <= '9' ? digit - '0' : digit >= 'A' && digit <= 'F' ? digit - 'A' + 10 : -1;
}

// A module's script is named by a URL.
static void make_path(char *name)
{
    const char *url = name;
    for (const char *scheme = "file://"; *scheme; scheme++)
        if (*url++ != *scheme)
            return;
    for (; *url && *url != '?' && *url != '#'; url++) {
        bool is_escape = *url == '%' && hex_digit(url[1]) >= 0 && hex_digit(url[2]) >= 0;
        *name++ = (char)(is_escape ? hex_digit(url[1]) << 4 | hex_digit(url[2]) : *url);
        url += is_escape ? 2 : 0;
    }
    *name = '\0';
}

bool rk_v8_describe_place(const RkV8 *v8, RkVmWalk *walk, RkV8Place place, RkVmSite *site)
{
    RkVmMemory *memory = &walk->memory;
    uint64_t *marks = walk->v8.line_marks;
    uint64_t script = rk_v8_script(v8, memory, place.shared);
    uint64_t scope = rk_v8_typed_field(memory, place.shared, v8->shared_scope, v8->scope_type);
    if (!script || !scope)
        return false;
    read_string(memory, rk_v8_field(memory, script, SCRIPT_NAME), site->file, sizeof site->file);
    make_path(site->file);
    read_name(marks, memory, script, read_scope(v8, memory, scope), site);
    site->line = place.position < 0 ? 0 : find_line(marks, memory, script, place.position);
    return !memory->has_failed;
}
