// Holds the parser, folding and the machine to a naive evaluator, on random expressions.
#include "expr/suite.h"

#include <inttypes.h>

enum { ROWS = RK_BATCH_ROWS + 37, EXPRESSIONS = 400, SEEDS = 10, MAX_DEPTH = 6 };
enum { CHOICE_LEVEL = 0, PREFIX_LEVEL = 11, ATOM_LEVEL = 12 };

static const struct {
    const char *text;
    int level;
    bool integers_only;
} operators[] = {
    {"||", 1, false}, {"&&", 2, false}, {"|", 3, true},  {"^", 4, true},   {"&", 5, true},   {"==", 6, false},
    {"!=", 6, false}, {"<", 7, false},  {">", 7, false}, {"<=", 7, false}, {">=", 7, false}, {"<<", 8, true},
    {">>", 8, true},  {"+", 9, false},  {"-", 9, false}, {"*", 10, false}, {"/", 10, false}, {"%", 10, false},
};

// An expression's text, written with no parentheses that it does not need, and its value in each row.
typedef struct {
    char *text;
    int level;
    Result rows[ROWS];
} Sample;

static void sample_free(Sample *sample)
{
    g_free(sample->text);
    g_free(sample);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sample, sample_free)

static int64_t cells[COLUMNS][ROWS];

static int64_t random_integer(GRand *random)
{
    static const int64_t edges[] = {0, 1, -1, 2, 63, 64, 65, -64, INT64_MAX, INT64_MIN, INT64_MIN + 1, INT32_MAX};
    if (g_rand_boolean(random))
        return edges[g_rand_int_range(random, 0, G_N_ELEMENTS(edges))];
    return (int64_t)((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >> g_rand_int_range(random, 0, 64);
}

static Result integer(__int128 value)
{
    return (Result){true, false, {(int64_t)(uint64_t)value}};
}

static Result real(double value)
{
    return (Result){isfinite(value), true, {.real = value}};
}

static double as_real(Result result)
{
    return result.is_real ? result.value.real : (double)result.value.integer;
}

static bool is_true(Result result)
{
    return as_real(result) != 0;
}

static Result shift(bool left, __int128 value, int64_t count)
{
    for (int64_t i = 0; i < (count < 0 || count > 64 ? 64 : count); i++)
        value = left ? (int64_t)(uint64_t)(value * 2) : (value - (value & 1)) / 2;
    return integer(value);
}

static Result apply_to_integers(const char *operation, __int128 a, __int128 b)
{
    switch (operation[0]) {
    case '+':
        return integer(a + b);
    case '-':
        return integer(a - b);
    case '*':
        return integer(a * b);
    case '/':
        return b ? integer(a / b) : (Result){0};
    case '%':
        return b ? integer(a % b) : (Result){0};
    case '&':
        return integer(a & b);
    case '|':
        return integer(a | b);
    case '^':
        return integer(a ^ b);
    default:
        return shift(operation[0] == '<', a, (int64_t)b);
    }
}

static Result apply_to_reals(char operation, double a, double b)
{
    return real(operation == '+'   ? a + b
                : operation == '-' ? a - b
                : operation == '*' ? a * b
                : operation == '/' ? a / b
                                   : fmod(a, b));
}

static Result apply(size_t index, Result a, Result b)
{
    const char *operation = operators[index].text;
    int level = operators[index].level;
    bool is_real = a.is_real || b.is_real;
    Result result;
    if (level <= 2) {
        bool settling = level == 1;
        if ((a.defined && is_true(a) == settling) || (b.defined && is_true(b) == settling))
            return integer(settling);
        result = integer(!settling);
    } else if (level == 6 || level == 7) {
        bool less = is_real ? as_real(a) < as_real(b) : a.value.integer < b.value.integer;
        bool more = is_real ? as_real(a) > as_real(b) : a.value.integer > b.value.integer;
        result = integer(operation[0] == '!' ? less || more : strchr(operation, less ? '<' : more ? '>' : '=') != NULL);
    } else {
        result = is_real ? apply_to_reals(operation[0], as_real(a), as_real(b))
                         : apply_to_integers(operation, a.value.integer, b.value.integer);
    }
    result.defined = result.defined && a.defined && b.defined;
    return result;
}

static const char *at_level(Sample *sample, int level)
{
    if (sample->level < level) {
        g_autofree char *bare = sample->text;
        sample->text = g_strdup_printf("(%s)", bare);
        sample->level = ATOM_LEVEL;
    }
    return sample->text;
}

static void make_atom(GRand *random, Sample *sample)
{
    static const double reals[] = {0, 0.5, 1, 3.25, 1e300, 1e-300};
    int kind = g_rand_int_range(random, 0, COLUMNS + 3);
    Result constant = kind == COLUMNS ? real(reals[g_rand_int_range(random, 0, G_N_ELEMENTS(reals))])
                                      : integer(random_integer(random));
    sample->level = ATOM_LEVEL;
    sample->text = kind < COLUMNS     ? g_strdup_printf("%c", 'a' + kind)
                   : constant.is_real ? g_strdup_printf("%e", constant.value.real)
                                      : g_strdup_printf("0x%" PRIx64, constant.value.integer);
    for (size_t i = 0; i < ROWS; i++)
        sample->rows[i] = kind < COLUMNS ? integer(cells[kind][i]) : constant;
}

static void make_prefix(GRand *random, Sample *sample, Sample *a)
{
    char operation = "!-~"[g_rand_int_range(random, 0, a->rows[0].is_real ? 2 : 3)];
    sample->level = PREFIX_LEVEL;
    sample->text = g_strdup_printf("%c %s", operation, at_level(a, PREFIX_LEVEL));
    for (size_t i = 0; i < ROWS; i++) {
        Result value = a->rows[i];
        sample->rows[i] = operation == '!'   ? integer(!is_true(value))
                          : operation == '~' ? integer(~value.value.integer)
                          : value.is_real    ? real(-value.value.real)
                                             : integer(-(__int128)value.value.integer);
        sample->rows[i].defined = value.defined;
    }
}

static void make_choice(Sample *sample, Sample *condition, Sample *a, Sample *b)
{
    sample->level = CHOICE_LEVEL;
    sample->text = g_strdup_printf("%s ? %s : %s", at_level(condition, CHOICE_LEVEL + 1), a->text, b->text);
    for (size_t i = 0; i < ROWS; i++) {
        Result chosen = is_true(condition->rows[i]) ? a->rows[i] : b->rows[i];
        sample->rows[i] = a->rows[i].is_real || b->rows[i].is_real ? real(as_real(chosen)) : chosen;
        sample->rows[i].defined = chosen.defined && condition->rows[i].defined;
    }
}

static void make_binary(GRand *random, Sample *sample, Sample *a, Sample *b)
{
    size_t index;
    do
        index = g_rand_int_range(random, 0, G_N_ELEMENTS(operators));
    while (operators[index].integers_only && (a->rows[0].is_real || b->rows[0].is_real));
    sample->level = operators[index].level;
    bool could_chain = sample->level == 6 || sample->level == 7;
    sample->text = g_strdup_printf("%s %s %s", at_level(a, sample->level + could_chain), operators[index].text,
                                   at_level(b, sample->level + 1));
    for (size_t i = 0; i < ROWS; i++)
        sample->rows[i] = apply(index, a->rows[i], b->rows[i]);
}

typedef enum { ABS, FLOOR, SQRT, LOG2, LEAST, GREATEST, OTHERWISE, FUNCTIONS } Function;

static Result call(Function function, Result a, Result b)
{
    bool is_real = a.is_real || (function >= LEAST && b.is_real);
    bool is_less = is_real ? as_real(a) < as_real(b) : a.value.integer < b.value.integer;
    Result result = a;
    if (function == ABS && as_real(a) < 0)
        result = is_real ? real(-a.value.real) : integer(-(__int128)a.value.integer);
    else if (function == FLOOR && is_real)
        result = real(floor(a.value.real));
    else if (function == SQRT || function == LOG2)
        result = real(function == SQRT ? sqrt(as_real(a)) : log2(as_real(a)));
    else if (function >= LEAST && !(function == OTHERWISE ? a.defined : is_less == (function == LEAST)))
        result = b;
    bool is_defined = result.defined && (function == OTHERWISE || (a.defined && (function < LEAST || b.defined)));
    result = is_real ? real(as_real(result)) : result;
    result.defined = is_defined;
    return result;
}

static void make_call(GRand *random, Sample *sample, const Sample *a, const Sample *b)
{
    static const char *const names[] = {"abs", "floor", "sqrt", "log2", "min", "max", "otherwise"};
    Function function = g_rand_int_range(random, 0, FUNCTIONS);
    sample->level = ATOM_LEVEL;
    sample->text = function < LEAST ? g_strdup_printf("%s(%s)", names[function], a->text)
                                    : g_strdup_printf("%s(%s, %s)", names[function], a->text, b->text);
    for (size_t i = 0; i < ROWS; i++)
        sample->rows[i] = call(function, a->rows[i], b->rows[i]);
}

static Sample *make_sample(GRand *random, int depth)
{
    Sample *sample = g_new0(Sample, 1);
    int form = depth == 0 ? 0 : g_rand_int_range(random, 0, 12);
    g_autoptr(Sample) a = form >= 2 ? make_sample(random, depth - 1) : NULL;
    g_autoptr(Sample) b = form >= 3 ? make_sample(random, depth - 1) : NULL;
    g_autoptr(Sample) c = form == 3 ? make_sample(random, depth - 1) : NULL;
    if (form < 2)
        make_atom(random, sample);
    else if (form == 2)
        make_prefix(random, sample, a);
    else if (form == 3)
        make_choice(sample, a, b, c);
    else if (form >= 10)
        make_call(random, sample, a, b);
    else
        make_binary(random, sample, a, b);
    return sample;
}

static bool same(Result a, Result b)
{
    if (a.is_real != b.is_real || a.defined != b.defined)
        return false;
    return !a.defined || (a.is_real ? a.value.real == b.value.real : a.value.integer == b.value.integer);
}

START_TEST(the_machine_agrees_with_a_naive_evaluator)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    for (size_t i = 0; i < (size_t)COLUMNS * ROWS; i++)
        cells[i % COLUMNS][i / COLUMNS] = random_integer(random);
    // Close values have bounds that settle something.
    for (size_t i = COLUMNS; _i % 2 && i < (size_t)COLUMNS * ROWS; i++)
        cells[i % COLUMNS][i / COLUMNS] =
            RK_WRAP(cells[i % COLUMNS][0] >> (_i % 4 == 1 ? 0 : 57), +, g_rand_int_range(random, -4, 5));
    for (int i = 0; i < EXPRESSIONS; i++) {
        g_autoptr(Sample) sample = make_sample(random, 1 + i % MAX_DEPTH);
        Result results[ROWS];
        g_autoptr(GError) error = NULL;
        g_autoptr(RkProgram) program =
            evaluate(sample->text, (const RkInteger *[]){cells[0], cells[1], cells[2]}, ROWS, results, &error);
        ck_assert_msg(program, "%s", error->message);
        size_t row = 0;
        while (row < ROWS && same(results[row], sample->rows[row]))
            row++;
        ck_assert_msg(row == ROWS, "a = %" PRId64 ", b = %" PRId64 ", c = %" PRId64 ": %.1500s", cells[0][row],
                      cells[1][row], cells[2][row], sample->text);
    }
}
END_TEST

void add_random_tests(Suite *suite)
{
    tcase_add_loop_test(test_case_new(suite, "random"), the_machine_agrees_with_a_naive_evaluator, 0, SEEDS);
}
