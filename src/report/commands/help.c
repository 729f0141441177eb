
#include "config.h"
#include "report/commands/commands.h"
#include "report/render/text.h"

#include <string.h>

enum { USAGE_WIDTH = 23, HELP_WIDTH = 55 };

static const char introduction[] = "Usage: analyze [-COMMAND [ARG]]... [EXPERIMENT...]\n"
                                   "\n"
                                   "Reports on experiments that collect recorded, or on the recordings of other\n"
                                   "profilers. Several are summed; with none, it opens the newest in this folder.\n"
                                   "Commands run from left to right, so settings go before the reports that they\n"
                                   "are for.\n";

static const char conclusion[] = "\n"
                                 "In a metric list, e. is exclusive (in the function itself), i. is inclusive\n"
                                 "(with all that it calls), % adds a percentage, and a bare name gives e. and i.\n"
                                 "\n"
                                 "Examples:\n"
                                 "  analyze -overview\n"
                                 "  analyze -metrics user:total -sort i.total\n"
                                 "  analyze -threads -by 'THRNAME, MSTATE'\n"
                                 "  analyze -define 'blocked = lock + sleep' -metrics blocked test.1.er\n"
                                 "  analyze -filters 'FNAME(\"parse\") SOME IN STACK' -printmode json\n"
                                 "\n"
                                 "The exit status is 0, 1 if a -check failed, or 2 for any error.\n";

static void add_command(GString *text, const RkCommand *command, const char *dashes)
{
    g_autofree char *usage = g_strconcat(dashes, command->name, " ", command->argument, NULL);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    rk_text_wrap(command->help ? command->help : "there for gprofng's scripts", HELP_WIDTH, lines);
    bool stands_alone = strlen(usage) >= USAGE_WIDTH;
    if (stands_alone)
        g_string_append_printf(text, "  %s\n", usage);
    for (size_t i = 0; i < lines->len; i++)
        g_string_append_printf(text, "  %-*s%s\n", USAGE_WIDTH, i > 0 || stands_alone ? "" : usage,
                               (char *)lines->pdata[i]);
}

static void add_section(GString *text, const char *title, unsigned kinds)
{
    g_string_append_printf(text, "\n%s:\n", title);
    RK_EACH_OF (command, rk_commands)
        if ((kinds & 1U << command->kind) && (command->traits & RK_ON_COMMAND_LINE) && command->help)
            add_command(text, command, command->kind == RK_COMMAND_ABOUT ? "--" : "-");
}

static void add_rc_section(GString *text)
{
    g_autoptr(GString) names = g_string_new("define, group");
    g_string_append(text, "\nIn an rc file:\n");
    RK_EACH_OF (command, rk_commands) {
        if (!(command->traits & RK_ON_COMMAND_LINE))
            add_command(text, command, "");
        else if ((command->traits & RK_IN_RC) && command->help)
            g_string_append_printf(names, ", %s", command->name);
    }
    add_command(text, &(RkCommand){"and also", .help = names->str}, "");
}

bool rk_print_help(RkSession *session, const char *name, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (name) {
        const RkCommand *command = rk_command_find(name + strspn(name, "-"), RK_IN_SCRIPT, error);
        if (!command)
            return false;
        add_command(text, command, "");
    } else {
        g_string_append(text, introduction);
        add_section(text, "Reports", 1U << RK_COMMAND_REPORT);
        add_section(text, "Settings", 1U << RK_COMMAND_SETTING);
        add_section(text, "Definitions and inputs", 1U << RK_COMMAND_DEFINITION | 1U << RK_COMMAND_NO_RC);
        add_section(text, "Scripts, whose commands have no dashes", 1U << RK_COMMAND_SCRIPT | 1U << RK_COMMAND_EXIT);
        add_rc_section(text);
        add_section(text, "About analyze", 1U << RK_COMMAND_ABOUT);
        g_string_append(text, conclusion);
    }
    rk_output_add_text(session->output, text->str);
    return true;
}

bool rk_print_version(RkSession *session, G_GNUC_UNUSED const char *argument, G_GNUC_UNUSED GError **error)
{
    rk_output_add_text(session->output, "analyze (" PACKAGE_NAME ") " PACKAGE_VERSION "\n");
    return true;
}
