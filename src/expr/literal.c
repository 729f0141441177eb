// Numbers and their suffixes.
#include "expr/parsing.h"

#include <errno.h>
#include <math.h>
#include <string.h>

typedef struct {
    const char *suffix;
    int64_t factor;
    int64_t divisor;
    RkLiteralUnit unit;
} Suffix;

static const Suffix suffixes[] = {
    {"", 1, 1, RK_LITERAL_PLAIN},
    {"%", 1, 100, RK_LITERAL_PLAIN},
    {"KiB", INT64_C(1) << 10, 1, RK_LITERAL_BYTES},
    {"MiB", INT64_C(1) << 20, 1, RK_LITERAL_BYTES},
    {"GiB", INT64_C(1) << 30, 1, RK_LITERAL_BYTES},
    {"TiB", INT64_C(1) << 40, 1, RK_LITERAL_BYTES},
    {"B", 1, 1, RK_LITERAL_BYTES},
    {"s", 1000000000, 1, RK_LITERAL_NANOSECONDS},
    {"ms", 1000000, 1, RK_LITERAL_NANOSECONDS},
    {"us", 1000, 1, RK_LITERAL_NANOSECONDS},
    {"ns", 1, 1, RK_LITERAL_NANOSECONDS},
    {"ps", 1, 1000, RK_LITERAL_NANOSECONDS},
};

static const Suffix *find_suffix(const char *text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (g_ascii_strcasecmp(suffixes[i].suffix, text) == 0)
            return &suffixes[i];
    return NULL;
}

// Hexadecimal and octal numbers are bit patterns, so they may set the sign bit.
static const char *read_bits(const char *text, RkLiteral *literal)
{
    char *end;
    errno = 0;
    uint64_t bits = g_ascii_strtoull(text, &end, 0);
    if (errno)
        return "this number does not fit in 64 bits";
    if (*end)
        return g_ascii_isdigit(*end) ? "a number that starts with 0 is octal, and has no digit 8 or 9"
                                     : "this is not a hexadecimal number";
    *literal = (RkLiteral){.integer = (int64_t)bits, .real = (double)bits};
    return NULL;
}

static const char *read_decimal(const char *text, RkLiteral *literal)
{
    char *end;
    double real = g_ascii_strtod(text, &end);
    const Suffix *suffix = find_suffix(end);
    if (!suffix)
        return "unknown suffix; sizes take B, KiB, MiB, GiB or TiB, and times take ps, ns, us, ms or s";
    *literal = (RkLiteral){.real = real * (double)suffix->factor / (double)suffix->divisor, .unit = suffix->unit};
    if (!isfinite(literal->real))
        return "this number is too large";

    if (text + strspn(text, "0123456789") == end && suffix->divisor == 1) {
        errno = 0;
        uint64_t digits = g_ascii_strtoull(text, NULL, 10);
        literal->is_real = errno || __builtin_mul_overflow(digits, suffix->factor, &literal->integer);
        return NULL;
    }
    // 1.5KiB and 0.1s are whole numbers of their units, though a double may miss them by a hair.
    double whole = round(literal->real);
    literal->is_real =
        suffix->unit == RK_LITERAL_PLAIN || whole >= 0x1p63 || fabs(literal->real - whole) > whole * 1e-15;
    if (!literal->is_real) {
        literal->integer = (int64_t)whole;
        literal->real = whole;
    }
    return NULL;
}

RkNode *rk_parsing_number(RkParsing *parsing, RkTextRange span)
{
    RkNode *node = rk_parsing_node(parsing, RK_NODE_NUMBER, span);
    g_autofree char *text = rk_node_source(node);
    bool is_bits = text[0] == '0' && (g_ascii_tolower(text[1]) == 'x' || !text[strspn(text, "0123456789")]);
    const char *fault = is_bits ? read_bits(text, &node->number) : read_decimal(text, &node->number);
    if (fault) {
        rk_parsing_fail(parsing, span, "%s", fault);
        return NULL;
    }
    return node;
}

bool rk_is_percent_sign(const char *rest)
{
    static const char *const keywords[] = {"where", "unit",  "title", "help", "hidden", "under",
                                           "needs", "chief", "in",    "some", "ordered"};
    rest += strspn(rest, " \t\r\n\\");
    size_t length = 0;
    while (g_ascii_isalnum(rest[length]) || rest[length] == '_' || rest[length] == '.')
        length++;
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++)
        if (strlen(keywords[i]) == length && g_ascii_strncasecmp(keywords[i], rest, length) == 0)
            return true;
    return length == 0 && *rest != '(';
}
