// What users write: expressions, rc files and scripts, each put to use on an experiment.
#include "expr/syntax.h"
#include "fuzz/fuzz.h"
#include "report/commands/command_line.h"
#include "report/commands/script.h"

static void analyze(const char *const *arguments)
{
    g_autoptr(RkSession) session = rk_session_new();
    g_autoptr(GError) error = NULL;
    bool is_done = rk_command_line_run(session, (char **)arguments, &error) && rk_output_print(session->output, &error);
    g_assert(is_done == !error);
}

static void try_command(RkSession *session, const char *name, const char *argument)
{
    g_autoptr(GError) error = NULL;
    bool is_done = rk_command_run(rk_command_named(name), session, (const char *const[]){argument, NULL}, &error);
    g_assert(is_done == !error);
}

static RkSession *new_session(void)
{
    RkSession *session = rk_session_new();
    g_ptr_array_add(session->paths, g_strdup(FUZZ_EXPERIMENT));
    return session;
}

void fuzz_expression(FuzzInput input)
{
    g_autofree char *text = input_text(input), *definition = g_strconcat("x = ", text, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(RkStatement) statement =
        rk_statement_parse(&(RkSourceText){"input", definition, 1, 1}, RK_SYNTAX_DEFINITION, &error);
    g_assert(!statement != !error);
    if (!statement)
        return;

    g_autoptr(RkSession) session = new_session();
    const char *const uses[][2] = {{"check", text},  {"by", text},      {"define", definition}, {"explain", "x"},
                                   {"metrics", "x"}, {"filters", text}, {"functions", NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(uses); i++)
        try_command(session, uses[i][0], uses[i][1]);

    // The same as a macro's body and as its argument, among packets and among metrics.
    g_autofree char *let = g_strconcat("let L = ", text, NULL), *macro = g_strconcat("f(a) = a * ", text, NULL);
    const char *const short_forms[][2] = {
        {"filters", ""},     {"define", let},
        {"define", macro},   {"define", "x = (user / elapsed where L)"},
        {"functions", NULL}, {"define", "x = f(count(clock where NTICK > overall(L)))"},
        {"seconds", NULL},   {"by", "L"}};
    for (size_t i = 0; i < G_N_ELEMENTS(short_forms); i++)
        try_command(session, short_forms[i][0], short_forms[i][1]);
    rk_output_print(session->output, NULL);
}

void fuzz_rc(FuzzInput input)
{
    write_file("input", input.data, input.size);
    analyze((const char *const[]){"-norc", "-rc", "input", "-functions", "-overview", FUZZ_EXPERIMENT, NULL});
}

// Such a command could write anywhere, or spoil the experiment.
static bool takes_path(const RkCommand *command)
{
    return command->argument && !g_str_has_prefix(command->argument, "FUNCTION") &&
           g_regex_match_simple("FILE|DIR|EXPERIMENT", command->argument, 0, 0);
}

void fuzz_script(FuzzInput input)
{
    write_file("input", input.data, input.size);
    g_autoptr(RkSession) session = new_session();
    g_autoptr(GPtrArray) steps = rk_steps_new();
    g_autoptr(GError) error = NULL;
    bool is_read = rk_script_read(session, "input", steps, &error);
    for (size_t i = steps->len; i-- > 0;)
        if (takes_path(((const RkStep *)steps->pdata[i])->command))
            g_ptr_array_remove_index(steps, i);
    bool is_done = is_read && rk_steps_run(session, steps, &error) && rk_output_print(session->output, &error);
    g_assert(is_done == !error);
}
