#include "report/commands/commands.h"

#include "experiment/base/order.h"
#include "expr/source.h"
#include "report/base/error.h"
#include "report/commands/rc.h"
#include "report/commands/settings/settings.h"
#include "report/compare/comparison.h"
#include "report/session/index_objects.h"
#include "report/session/latency.h"
#include "report/session/selections.h"
#include "report/views/views.h"

#define OURS RK_ON_COMMAND_LINE
#define GPROFNGS (RK_ON_COMMAND_LINE | RK_ABBREVIABLE)

static const RkCommand commands[] = {
    {"summary", NULL, RK_COMMAND_REPORT, OURS, "a first answer: where the time went, and what cost most",
     .view = rk_view_summary},
    {"functions", NULL, RK_COMMAND_REPORT, GPROFNGS, "the functions and their metrics (the default)",
     .view = rk_view_functions},
    {"fsummary", NULL, RK_COMMAND_REPORT, GPROFNGS, "every metric of each function", .view = rk_view_fsummary},
    {"fsingle", "FUNCTION [N]", RK_COMMAND_REPORT, GPROFNGS, "the same for one function", .view_with = rk_view_fsingle},
    {"callers-callees", NULL, RK_COMMAND_REPORT, GPROFNGS, "each function's callers and callees",
     .view = rk_view_callers},
    {"gprof", NULL, RK_COMMAND_REPORT, GPROFNGS, "the same", .view = rk_view_callers},
    {"csingle", "FUNCTION [N]", RK_COMMAND_REPORT, GPROFNGS, "the same for one, which starts a stack fragment",
     .view_with = rk_view_csingle},
    {"cprepend", "FUNCTION [N]", RK_COMMAND_REPORT, GPROFNGS, "add a caller to the fragment, and show it",
     .view_with = rk_view_cprepend},
    {"cappend", "FUNCTION [N]", RK_COMMAND_REPORT, GPROFNGS, "add a callee to it", .view_with = rk_view_cappend},
    {"crmfirst", NULL, RK_COMMAND_REPORT, GPROFNGS, "take its outermost function away", .view = rk_view_crmfirst},
    {"crmlast", NULL, RK_COMMAND_REPORT, GPROFNGS, "take its innermost function away", .view = rk_view_crmlast},
    {"calltree", "[top-down|bottom-up]", RK_COMMAND_REPORT, GPROFNGS, "the tree of calls, pruned",
     .view = rk_view_calltree},
    {"ctree", "[top-down|bottom-up]", RK_COMMAND_REPORT, GPROFNGS, "the same", .view = rk_view_calltree},
    {"imbalance", "[ranks|threads]", RK_COMMAND_REPORT, OURS, "each function's minimum, mean and maximum over those",
     .view = rk_view_imbalance},
    {"objects", NULL, RK_COMMAND_REPORT, GPROFNGS, "the load objects and their metrics", .view = rk_view_objects},
    {"object_list", NULL, RK_COMMAND_REPORT, GPROFNGS, "which load objects are shown", .view = rk_view_object_list},
    {"lines", NULL, RK_COMMAND_REPORT, GPROFNGS, "the source lines and their metrics", .view = rk_view_lines,
     .implied = "lines"},
    {"pcs", NULL, RK_COMMAND_REPORT, GPROFNGS, "the instructions and their metrics", .view = rk_view_lines,
     .implied = "pcs"},
    {"lsummary", NULL, RK_COMMAND_REPORT, GPROFNGS, "every metric of each line", .view = rk_view_lines,
     .implied = "lsummary"},
    {"psummary", NULL, RK_COMMAND_REPORT, GPROFNGS, "every metric of each instruction", .view = rk_view_lines,
     .implied = "psummary"},
    {"source", "FUNCTION|FILE [N]", RK_COMMAND_REPORT, GPROFNGS, "source text with metrics; ## marks the hot lines",
     .view_with = rk_view_source},
    {"disasm", "FUNCTION|FILE [N]", RK_COMMAND_REPORT, GPROFNGS, "the same for machine code",
     .view_with = rk_view_disassembly},
    {"allocs", NULL, RK_COMMAND_REPORT, GPROFNGS, "allocations by call stack", .view = rk_view_heap,
     .implied = "allocs"},
    {"leaks", NULL, RK_COMMAND_REPORT, GPROFNGS, "blocks that were never freed, by call stack", .view = rk_view_heap,
     .implied = "leaks"},
    {"heap", NULL, RK_COMMAND_REPORT, GPROFNGS, "allocations, leaks and the peak, by call stack", .view = rk_view_heap,
     .implied = "heap"},
    {"heapstat", NULL, RK_COMMAND_REPORT, GPROFNGS, "the peak, and histograms of block sizes",
     .view = rk_view_heapstat},
    {"ioactivity", NULL, RK_COMMAND_REPORT, GPROFNGS, "I/O by file", .view = rk_view_ioactivity},
    {"iodetail", NULL, RK_COMMAND_REPORT, GPROFNGS, "I/O by each opening of a file", .view = rk_view_iodetail},
    {"iocallstack", NULL, RK_COMMAND_REPORT, GPROFNGS, "I/O by call stack", .view = rk_view_iocallstack},
    {"iostat", NULL, RK_COMMAND_REPORT, GPROFNGS, "histograms of I/O sizes and durations", .view = rk_view_iostat},
    {"overview", NULL, RK_COMMAND_REPORT, GPROFNGS, "the tree of metrics, with their totals", .view = rk_view_overview},
    {"metric_list", NULL, RK_COMMAND_REPORT, GPROFNGS, "the metrics that can be shown, and what they mean",
     .view = rk_view_metric_list},
    {"cmetric_list", NULL, RK_COMMAND_REPORT, GPROFNGS, "the same, as callers and trees show them",
     .view = rk_view_metric_list, .implied = "attributed"},
    {"gmetric_list", NULL, RK_COMMAND_REPORT, GPROFNGS, "the same", .view = rk_view_metric_list,
     .implied = "attributed"},
    {"explain", "METRIC", RK_COMMAND_REPORT, OURS, "a metric's definition, place and bytecode",
     .view = rk_view_explain},
    {"lint", NULL, RK_COMMAND_REPORT, OURS, "check the definitions; needs no experiment", .view = rk_view_lint},
    {"describe", NULL, RK_COMMAND_REPORT, GPROFNGS, "the packets' properties, for use in expressions",
     .view = rk_view_describe},
    {"header", "[N]", RK_COMMAND_REPORT, GPROFNGS, "what was run, where and when", .view = rk_view_header},
    {"snapshots", "[totals|differences]", RK_COMMAND_REPORT, OURS, "each process's counters, at each snapshot",
     .view = rk_view_snapshots},
    {"statistics", "[N]", RK_COMMAND_REPORT, GPROFNGS, "the run's use of time, memory and I/O",
     .view = rk_view_statistics},
    {"sample_detail", "LIST", RK_COMMAND_REPORT, GPROFNGS, "the same for each of these intervals between snapshots",
     .view = rk_view_sample_detail},
    {"regions", NULL, RK_COMMAND_REPORT, OURS, "how often each marked region ran, and how long it took",
     .view = rk_view_regions},
    {"stalls", NULL, RK_COMMAND_REPORT, OURS, "the longest times that threads were away from their idle waits",
     .view = rk_view_stalls},
    {"critical", NULL, RK_COMMAND_REPORT, OURS, "the chain of work and waits that decided the wall time",
     .view = rk_view_critical},
    {"waits", NULL, RK_COMMAND_REPORT, OURS, "who waits for whom, and what the other did meanwhile",
     .view = rk_view_waits},
    {"gains", NULL, RK_COMMAND_REPORT, OURS, "the wall time that speeding up each function would save",
     .view = rk_view_gains},
    {"locks", NULL, RK_COMMAND_REPORT, OURS, "the locks that threads waited for, and who held them",
     .view = rk_view_locks},
    {"deadlocks", NULL, RK_COMMAND_REPORT, GPROFNGS, "actual and potential deadlocks, with their stacks",
     .view = rk_view_deadlocks},
    {"races", NULL, RK_COMMAND_REPORT, OURS, "data races, with the stacks of both accesses", .view = rk_view_races},
    {"check", "EXPR", RK_COMMAND_REPORT, OURS, "exit with 1 unless EXPR holds: 'heapleakbytes == 0'",
     .view = rk_view_check},
    {"html", "FILE", RK_COMMAND_REPORT, OURS, "a page to explore: flame graph, timeline, source", .view = rk_view_html},
    {"export", "FORMAT:FILE", RK_COMMAND_REPORT, OURS, "write svg, pprof, folded, speedscope, callgrind, trace, sqlite",
     .view = rk_view_export},

    {"threads", NULL, RK_COMMAND_REPORT, OURS, "the metrics of each thread, with its name",
     .view = rk_view_index_object, .implied = "threads"},
    {"processes", NULL, RK_COMMAND_REPORT, OURS, "of each process, with command, wall time and memory",
     .view = rk_view_index_object, .implied = "processes"},
    {"ranks", NULL, RK_COMMAND_REPORT, OURS, "of each rank of a parallel job, the slowest first",
     .view = rk_view_ranks},
    {"cpus", NULL, RK_COMMAND_REPORT, OURS, "of each CPU", .view = rk_view_index_object, .implied = "cpus"},
    {"seconds", NULL, RK_COMMAND_REPORT, OURS, "of each second of the run", .view = rk_view_index_object,
     .implied = "seconds"},
    {"samples", NULL, RK_COMMAND_REPORT, OURS, "of each interval between snapshots", .view = rk_view_index_object,
     .implied = "samples"},
    {"experiment_ids", NULL, RK_COMMAND_REPORT, OURS, "of each process of each experiment",
     .view = rk_view_index_object, .implied = "experiment_ids"},
    {"datasize", NULL, RK_COMMAND_REPORT, OURS, "of each class of sizes of blocks and I/O",
     .view = rk_view_index_object, .implied = "datasize"},
    {"duration", NULL, RK_COMMAND_REPORT, OURS, "of each class of durations", .view = rk_view_index_object,
     .implied = "duration"},
    {"dataobjects", "[objects|mappings|pages]", RK_COMMAND_REPORT, OURS, "of each variable, heap site and mapping (-h)",
     .view = rk_view_data_objects},
    {"by", "EXPR", RK_COMMAND_REPORT, OURS, "of each value of EXPR: IOFNAME, 'THRNAME, MSTATE'", .view = rk_view_by},
    {"indxobj", "NAME", RK_COMMAND_REPORT, GPROFNGS, "of each value of a named grouping; also -NAME",
     .view = rk_view_index_object},
    {"indxobj_list", NULL, RK_COMMAND_REPORT, GPROFNGS, "the named groupings", .view = rk_view_index_object_list},
    {"experiment_list", NULL, RK_COMMAND_REPORT, GPROFNGS, "the experiments and their processes", .view = rk_view_list,
     .implied = "experiment_list"},
    {"thread_list", NULL, RK_COMMAND_REPORT, GPROFNGS, "the threads, and which are selected", .view = rk_view_list,
     .implied = "thread_list"},
    {"cpu_list", NULL, RK_COMMAND_REPORT, GPROFNGS, "the CPUs, and which are selected", .view = rk_view_list,
     .implied = "cpu_list"},
    {"sample_list", NULL, RK_COMMAND_REPORT, GPROFNGS, "the intervals between snapshots, likewise",
     .view = rk_view_list, .implied = "sample_list"},
    {"procstats", NULL, RK_COMMAND_REPORT, GPROFNGS, "how much analyze has read, and at what cost",
     .view = rk_view_procstats},
    {"interactive", NULL, RK_COMMAND_REPORT, OURS | RK_NOT_IN_SCRIPT, "a prompt for commands", .set = rk_prompt_run},

    {"exp_list", NULL, RK_COMMAND_REPORT, GPROFNGS, .view = rk_view_list, .implied = "experiment_list"},
    {"lwp_list", NULL, RK_COMMAND_REPORT, GPROFNGS, .view = rk_view_list, .implied = "thread_list"},
    {"indx_metric_list", NULL, RK_COMMAND_REPORT, GPROFNGS, .view = rk_view_metric_list},
    {"dsummary", "[N]", RK_COMMAND_REPORT, GPROFNGS, .view = rk_view_deadlocks},
    {"ifreq", NULL, RK_COMMAND_REPORT, GPROFNGS, .set = rk_pass_over_ifreq},
    {"lwp_select", "LIST", RK_COMMAND_SETTING, GPROFNGS, .set = rk_select_threads},
    {"preload_libdirs", "DIR:DIR", RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC, .set = rk_pass_over_preload_libdirs},
    {"ignore_fs_warn", NULL, RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC, .set = NULL},
    {"quit", NULL, RK_COMMAND_EXIT, GPROFNGS, .set = NULL},

    {"metrics", "LIST", RK_COMMAND_SETTING, GPROFNGS, "the columns: user:total, e.%user:i.total, all",
     .set = rk_set_metrics},
    {"sort", "[-]METRIC", RK_COMMAND_SETTING, GPROFNGS, "the order of the rows; - reverses it", .set = rk_set_sort},
    {"filters", "EXPR", RK_COMMAND_SETTING, GPROFNGS, "keep only the packets that pass EXPR", .set = rk_set_filter},
    {"thread_select", "LIST", RK_COMMAND_SETTING, GPROFNGS, "keep only these threads: all, 1,3-5, PROCESS:1,3-5",
     .set = rk_select_threads},
    {"cpu_select", "LIST", RK_COMMAND_SETTING, GPROFNGS, "keep only these CPUs", .set = rk_select_cpus},
    {"sample_select", "LIST", RK_COMMAND_SETTING, GPROFNGS, "keep only these intervals between snapshots",
     .set = rk_select_samples},
    {"en_desc", "on|off|=REGEX", RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC, "which descendant processes count",
     .set = rk_select_descendants},
    {"whatif", "FUNCTION FACTOR", RK_COMMAND_SETTING, OURS, "`predicted` supposes that its time is multiplied so",
     .set_with = rk_set_whatif},
    {"path_of", "EXPR", RK_COMMAND_SETTING, OURS, "`critical` explains the regions that pass EXPR",
     .set = rk_set_path_of},
    {"outfile", "FILE", RK_COMMAND_SETTING, GPROFNGS, "write later reports to FILE; - is standard output",
     .set = rk_set_output_file},
    {"appendfile", "FILE", RK_COMMAND_SETTING, GPROFNGS, "add them to its end", .set = rk_set_append_file},
    {"limit", "N", RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC, "at most N rows; 0 for all (on a terminal: 30)",
     .set = rk_set_limit},
    {"name", "STYLE", RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC, "long, short or mangled; :soname adds the object",
     .set = rk_set_name},
    {"inline", "on|off", RK_COMMAND_SETTING, OURS | RK_IN_RC, "whether inlined functions are rows of their own",
     .set = rk_set_inline},
    {"async", "on|off", RK_COMMAND_SETTING, OURS | RK_IN_RC, "whether a ticket's work stands under its submitter",
     .set = rk_set_async},
    {"skip", "REGEX", RK_COMMAND_SETTING, OURS | RK_IN_RC, "charge the functions that match to their callers",
     .set = rk_set_skip},
    {"plumbing", "auto|on|off", RK_COMMAND_SETTING, OURS | RK_IN_RC, "skip allocators, lock wrappers and the like",
     .set = rk_set_plumbing},
    {"viewmode", "user|expert|machine", RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC,
     "show a language's frames, its interpreter's too, or native ones alone", .set = rk_set_view_mode},
    {"object_hide", "NAME,NAME", RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC,
     "show each of these load objects as one function", .set = rk_set_object_hide},
    {"object_api", "NAME,NAME", RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC, "end stacks where they enter these",
     .set = rk_set_object_api},
    {"object_show", "NAME,NAME", RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC, "show all their functions again",
     .set = rk_set_object_show},
    {"object_select", "NAME,NAME", RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC, "show these, and hide the others",
     .set = rk_set_object_select},
    {"objects_default", NULL, RK_COMMAND_SETTING, GPROFNGS, "show load objects as the rc files say",
     .set = rk_set_objects_default},
    {"tree_threshold", "PERCENT", RK_COMMAND_SETTING, OURS | RK_IN_RC, "prune the branches under this share (0.5)",
     .set = rk_set_tree_threshold},
    {"tree_depth", "N", RK_COMMAND_SETTING, OURS | RK_IN_RC, "and those deeper than this; 0 for none",
     .set = rk_set_tree_depth},
    {"printmode", "MODE", RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC, "text, csv, json, html, or one delimiting character",
     .set = rk_set_print_mode},
    {"sthresh", "PERCENT", RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC,
     "mark the lines that reach this share of the hottest", .set = rk_set_source_threshold},
    {"dthresh", "PERCENT", RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC, "the same for instructions; both start at 75",
     .set = rk_set_disassembly_threshold},
    {"dcc", "LIST", RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC, "what -disasm shows: hex, nohex, src, nosrc, threshold=N",
     .set = rk_set_disassembly_classes},
    {"scc", "LIST", RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC, "the same for -source", .set = rk_set_source_classes},
    {"cc", "LIST", RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC, "the same for both", .set = rk_set_listing_classes},
    {"compare", "MODE", RK_COMMAND_SETTING, GPROFNGS | RK_IN_RC,
     "on, delta, ratio or off: a column for each run or group", .set = rk_set_compare},
    {"compare_by", "EXPR", RK_COMMAND_SETTING, OURS, "a column for each value of EXPR, such as THRNAME",
     .set = rk_set_compare_by},
    {"legend", "NAME,NAME", RK_COMMAND_SETTING, OURS, "the headings of a comparison's columns", .set = rk_set_legend},
    {"partial", NULL, RK_COMMAND_SETTING, OURS, "let -check accept a run that crashed or lost data",
     .set = rk_set_partial},
    {"mpi", NULL, RK_COMMAND_SETTING, OURS | RK_NOT_IN_SCRIPT, "share the work among the processes of mpirun",
     .set = NULL},
    {"dmetrics", "LIST", RK_COMMAND_SETTING, RK_ABBREVIABLE | RK_IN_RC, "the default columns",
     .set = rk_set_default_metrics},
    {"dsort", "LIST", RK_COMMAND_SETTING, RK_ABBREVIABLE | RK_IN_RC, "the default order", .set = rk_set_default_sort},

    {"define", "'NAME = EXPR'", RK_COMMAND_DEFINITION, OURS, "define a metric", .set = rk_set_definition},
    {"rc", "FILE", RK_COMMAND_DEFINITION, OURS, "read definitions and settings from FILE", .set = rk_rc_read},
    {"debugdir", "DIR", RK_COMMAND_DEFINITION, OURS | RK_IN_RC, "take symbols and lines from the debug files in DIR",
     .set = rk_set_debug_dir},
    {"debuginfod", NULL, RK_COMMAND_DEFINITION, OURS | RK_IN_RC | RK_NOT_IN_SCRIPT | RK_ONLY_IN_HOME_RC,
     "fetch missing debug files and sources from DEBUGINFOD_URLS", .set = rk_set_debuginfod},
    {"pathmap", "OLD NEW", RK_COMMAND_DEFINITION, GPROFNGS | RK_IN_RC, "files recorded under OLD are now under NEW",
     .set_with = rk_set_path_map},
    {"setpath", "DIR:DIR", RK_COMMAND_DEFINITION, GPROFNGS | RK_IN_RC, "where else sources and programs are sought",
     .set = rk_set_search_path},
    {"addpath", "DIR:DIR", RK_COMMAND_DEFINITION, GPROFNGS | RK_IN_RC, "add to those folders",
     .set = rk_add_search_path},
    {"indxobj_define", "NAME EXPR", RK_COMMAND_DEFINITION, GPROFNGS | RK_IN_RC, "name a grouping",
     .set_with = rk_define_index_object},
    {"open_exp", "EXPERIMENT", RK_COMMAND_DEFINITION, GPROFNGS, "report on this experiment instead",
     .set = rk_open_experiment},
    {"add_exp", "EXPERIMENT", RK_COMMAND_DEFINITION, GPROFNGS, "on this one too", .set = rk_add_experiment},
    {"drop_exp", "EXPERIMENT", RK_COMMAND_DEFINITION, GPROFNGS, "no longer on this one", .set = rk_drop_experiment},
    {"script", "FILE", RK_COMMAND_SCRIPT, GPROFNGS, "run the commands in FILE; - is standard input", .set = NULL},
    {"exit", NULL, RK_COMMAND_EXIT, GPROFNGS, "end a script or the prompt; also quit", .set = NULL},
    {"norc", NULL, RK_COMMAND_NO_RC, OURS, "do not read ~/.analyzerc and ./.analyzerc", .set = NULL},

    {"help", "[COMMAND]", RK_COMMAND_ABOUT, GPROFNGS, "this help, or that of one command", .set = rk_print_help},
    {"version", NULL, RK_COMMAND_ABOUT, GPROFNGS, "the version of Reckon", .set = rk_print_version},
};

// gprofng's dumps, which Reckon lacks. They count when an abbreviation is judged, so that each means what it does
// there.
static const char *const absent_abbreviable[] = {"dfuncs", "dheap", "diotrace", "dmap", "dprofile", "dsync", NULL};

const RkCommand *rk_commands(size_t *count)
{
    *count = G_N_ELEMENTS(commands);
    return commands;
}

const RkCommand *rk_command_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_ascii_strcasecmp(commands[i].name, name) == 0)
            return &commands[i];
    return NULL;
}

// The names that a word in lower case may stand for.
static GPtrArray *meanings(const char *word)
{
    GPtrArray *names = g_ptr_array_new();
    if (rk_command_named(word) || g_strv_contains(absent_abbreviable, word)) {
        g_ptr_array_add(names, rk_unconst(word));
        return names;
    }
    for (size_t i = 0; *word && i < G_N_ELEMENTS(commands); i++)
        if ((commands[i].traits & RK_ABBREVIABLE) && g_str_has_prefix(commands[i].name, word))
            g_ptr_array_add(names, rk_unconst(commands[i].name));
    for (const char *const *name = absent_abbreviable; *word && *name; name++)
        if (g_str_has_prefix(*name, word))
            g_ptr_array_add(names, rk_unconst(*name));
    g_ptr_array_sort(names, rk_compare_strings);
    return names;
}

static const char *nearest_name(const char *word, RkCommandTraits context)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (commands[i].traits & context)
            g_ptr_array_add(names, rk_unconst(commands[i].name));
    if (context == RK_IN_RC) {
        g_ptr_array_add(names, "define");
        g_ptr_array_add(names, "group");
    }
    RkSuggestion suggestion = {.wanted = word};
    for (size_t i = 0; i < names->len; i++) {
        if (*word && g_str_has_prefix(names->pdata[i], word))
            return names->pdata[i];
        rk_suggestion_offer(&suggestion, names->pdata[i]);
    }
    return suggestion.best;
}

const RkCommand *rk_command_find(const char *word, RkCommandTraits context, GError **error)
{
    const char *dash = context == RK_ON_COMMAND_LINE ? "-" : "";
    g_autofree char *lower = g_ascii_strdown(word, -1);
    g_autoptr(GPtrArray) names = meanings(lower);
    if (names->len == 1 && rk_command_named(names->pdata[0]))
        return rk_command_named(names->pdata[0]);

    const char *nearest = nearest_name(lower, context);
    if (names->len == 1) {
        rk_refuse(error, "Reckon has no %s%s, nor gprofng's other dumps: -export sqlite:FILE gives every packet", dash,
                  (char *)names->pdata[0]);
    } else if (names->len > 1) {
        g_ptr_array_add(names, NULL);
        g_autofree char *choices = g_strjoinv(", ", (char **)names->pdata);
        rk_refuse(error, "%s%s is ambiguous among gprofng's commands: %s", dash, word, choices);
    } else if (nearest) {
        rk_refuse(error, "unknown command '%s%s'; did you mean %s%s?", dash, word, dash, nearest);
    } else {
        rk_refuse(error, "unknown command '%s%s'; analyze --help lists the commands", dash, word);
    }
    return NULL;
}

bool rk_command_run(const RkCommand *command, RkSession *session, const char *const *arguments, GError **error)
{
    if (command->set_with)
        return command->set_with(session, arguments, error);
    if (!command->view && !command->view_with)
        return !command->set || command->set(session, arguments[0], error);
    if (!rk_comparison_begin(session, error))
        return false;
    const char *first = command->implied ? command->implied : arguments[0];
    RkReport *report =
        command->view ? command->view(session, first, error) : command->view_with(session, arguments, error);
    rk_comparison_end(session, report);
    if (report)
        rk_session_report(session, report);
    return report != NULL;
}

bool rk_define_index_object(RkSession *session, const char *const *arguments, GError **error)
{
    return rk_index_object_define(session, arguments[0], arguments[1], rk_command_named(arguments[0]), error);
}
