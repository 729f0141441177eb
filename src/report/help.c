#include "report/help.h"

#include "config.h"
#include "report/commands.h"

#include <stdio.h>

static const char introduction[] = "Usage: analyze [-COMMAND [ARG]]... [EXPERIMENT...]\n"
                                   "\n"
                                   "Reports on experiments that collect recorded, or on folded stacks. Several are\n"
                                   "summed; with none, it opens the newest in this folder. Commands run from left\n"
                                   "to right, so settings go before the reports that they are for.\n";

static const char conclusion[] = "\n"
                                 "In a metric list, e. is exclusive (in the function itself), i. is inclusive\n"
                                 "(with all that it calls), % adds a percentage, and a bare name gives e. and i.\n"
                                 "\n"
                                 "Examples:\n"
                                 "  analyze -overview\n"
                                 "  analyze -metrics user:total -sort i.total\n"
                                 "  analyze -define 'blocked = lock + sleep' -metrics blocked test.1.er\n"
                                 "  analyze -filters 'FNAME(\"parse\") SOME IN STACK' -printmode json\n"
                                 "\n"
                                 "The exit status is 0, or 2 for any error.\n";

static void print_section(const char *title, unsigned kinds, RkCommandTraits place)
{
    size_t count = 0;
    const RkCommand *commands = rk_commands(&count);
    printf("\n%s:\n", title);
    for (const RkCommand *command = commands; command < commands + count; command++) {
        if (!(kinds & 1U << command->kind) || !(command->traits & place))
            continue;
        const char *dashes = place == RK_IN_RC ? "" : command->kind == RK_COMMAND_ABOUT ? "--" : "-";
        g_autofree char *usage = g_strconcat(dashes, command->name, " ", command->argument, NULL);
        printf("  %-23s%s\n", usage, command->help);
    }
}

bool rk_print_help(G_GNUC_UNUSED RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    fputs(introduction, stdout);
    print_section("Reports", 1U << RK_COMMAND_REPORT, RK_ON_COMMAND_LINE);
    print_section("Settings", 1U << RK_COMMAND_SETTING, RK_ON_COMMAND_LINE);
    print_section("Metrics of your own", 1U << RK_COMMAND_DEFINITION | 1U << RK_COMMAND_NO_RC, RK_ON_COMMAND_LINE);
    print_section("In an rc file, beside define and group", 1U << RK_COMMAND_SETTING, RK_IN_RC);
    print_section("About analyze", 1U << RK_COMMAND_ABOUT, RK_ON_COMMAND_LINE);
    fputs(conclusion, stdout);
    return rk_output_flush(error);
}

bool rk_print_version(G_GNUC_UNUSED RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    puts("analyze (" PACKAGE_NAME ") " PACKAGE_VERSION);
    return rk_output_flush(error);
}
