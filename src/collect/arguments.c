#include "config.h"

#include "collect/base/options.h"

#include "collect/perf/event.h"
#include "collect/shared/syscall.h"
#include "experiment/base/signal_names.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>

#define SHORTEST_PERIOD (100 * RK_MICROSECOND)
#define LONGEST_PERIOD (10 * RK_SECOND)
#define SHORTEST_SNAPSHOT_PERIOD (10 * RK_MILLISECOND)
#define LATEST_TIME (1e9 * RK_SECOND)
#define LARGEST_LIMIT 1e18
#define LONGEST_THRESHOLD (3600 * RK_SECOND)

enum { DEFAULT_SAMPLE_BYTES = 512 << 10, LARGEST_SAMPLE_BYTES = 1 << 30 };
enum { OPTION_WAIT = 256, OPTION_OPENMP, OPTION_DIAGNOSE, OPTION_HELP, OPTION_VERSION };

static const char usage[] =
    "Usage: collect [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
    "       collect [OPTION]... -P PID\n"
    "Runs PROGRAM and records where the time of each of its threads goes.\n"
    "\n"
    "  -p on|hi|lo|off|TIME  sample every 10 ms (on, the default), 1 ms (hi), 100 ms (lo),\n"
    "                        or every TIME: milliseconds, or with a suffix as in 500us\n"
    "  -h EVENT[,PERIOD][,EVENT...]\n"
    "                        sample counters, as in cycles,page-faults,100; auto chooses some,\n"
    "                        and -h alone lists those that can be opened\n"
    "  -P PID                attach to a running process, until Ctrl-C, the end of -t or its exit\n"
    "  -H, --heap on|sample[=BYTES]\n"
    "                        trace every heap block, or one in about 512KiB (or BYTES)\n"
    "  -i, --io on           trace reads, writes and other I/O calls\n"
    "  -s, --locks on|all|TIME\n"
    "                        trace every wait for a lock, every call, or waits longer than\n"
    "                        TIME: microseconds, or with a suffix as in 2ms\n"
    "  -w, --wakeups on      record which thread ends each wait, for the critical path\n"
    "  -r deadlock,race      look for cycles in the order of locks, for data races in a program\n"
    "                        built with -fsanitize=thread, or for both\n"
    "  -m on|off             trace MPI calls: mpirun -n 4 collect -m on ./app. The ranks of\n"
    "                        a job make one experiment, unless off is given\n"
    "%s"
    "      --openmp[=libomp] record OpenMP states, and put workers under the function that\n"
    "                        opened their region; =libomp runs gcc's code on LLVM's runtime\n"
    "  -S on|off|TIME        take a snapshot of each process's counters every second (the\n"
    "                        default) or every TIME; if given, hardware counters are among them\n"
    "  -l SIG                also take a snapshot on this signal\n"
    "  -t [START-]END        record only in this part of the run: seconds, or with a suffix\n"
    "                        as in 500ms-2m; START- records to the end\n"
    "  -y SIG[,r]            pause and resume on this signal; start paused, unless ,r is given\n"
    "  -L SIZE               stop recording at this much data: MB, or with a suffix as in 2GiB\n"
    "  -o, --output DIR      write the experiment there (default: the next test.N.er)\n"
    "  -O DIR                the same, replacing an experiment of that name\n"
    "  -F on|off|=REGEX      record all descendants (the default), none, or those whose\n"
    "                        program's name matches\n"
    "      --wait            wait for descendants that outlive PROGRAM\n"
    "  -a on|off|src         copy the programs and libraries into the experiment (the\n"
    "                        default), copy nothing, or copy their source files too\n"
    "  -C TEXT               keep a note with the experiment; may be repeated\n"
    "      --diagnose        say what this machine allows, and what each refusal costs\n"
    "      --help            print this help\n"
    "      --version         print the version\n"
    "\n"
    "collect ends as PROGRAM does. Its own failures exit 125, 126 if PROGRAM cannot be run,\n"
    "and 127 if it is not found. To see the result: analyze\n";

static bool refuse(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
static bool refuse(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, format, arguments));
    va_end(arguments);
    return false;
}

typedef struct {
    const char *word;
    int64_t value;
} Choice;

static bool choose(const Choice *choices, const char *word, int64_t *value)
{
    while (choices->word && g_ascii_strcasecmp(choices->word, word) != 0)
        choices++;
    if (choices->word)
        *value = choices->value;
    return choices->word != NULL;
}

// `m` and `u` are gprofng's.
static const Choice time_units[] = {{"ns", 1},
                                    {"us", RK_MICROSECOND},
                                    {"u", RK_MICROSECOND},
                                    {"ms", RK_MILLISECOND},
                                    {"m", RK_MILLISECOND},
                                    {"s", RK_SECOND},
                                    {0}};
static const Choice size_units[] = {{"B", 1},
                                    {"K", 1 << 10},
                                    {"KiB", 1 << 10},
                                    {"KB", 1000},
                                    {"M", 1 << 20},
                                    {"MiB", 1 << 20},
                                    {"MB", 1000000},
                                    {"G", 1 << 30},
                                    {"GiB", 1 << 30},
                                    {"GB", 1000000000},
                                    {0}};

// A number, in `unit` unless one of `units` follows it.
static bool parse_quantity(const char *text, const Choice *units, int64_t unit, double *quantity)
{
    char *end;
    double number = g_ascii_strtod(text, &end);
    const char *suffix = end + strspn(end, " ");
    if (end == text || (*suffix && !choose(units, suffix, &unit)))
        return false;
    *quantity = number * (double)unit;
    return true;
}

static bool parse_period(const char *text, int64_t *period, GError **error)
{
    static const Choice rates[] = {{"on", 10 * RK_MILLISECOND},
                                   {"hi", RK_MILLISECOND},
                                   {"high", RK_MILLISECOND},
                                   {"lo", 100 * RK_MILLISECOND},
                                   {"low", 100 * RK_MILLISECOND},
                                   {"off", 0},
                                   {0}};
    if (choose(rates, text, period))
        return true;
    double time;
    if (!parse_quantity(text, time_units, RK_MILLISECOND, &time))
        return refuse(error, "-p takes on, hi, lo, off or a time such as 5 (ms) or 500us, not '%s'", text);
    if (!(time >= SHORTEST_PERIOD && time <= LONGEST_PERIOD))
        return refuse(error, "-p %s is out of range: choose a time from 100us to 10s, or off", text);
    *period = (int64_t)time;
    return true;
}

static void set_trace(RkTraceSettings *trace, RkTraceKind kind, bool is_on)
{
    trace->kinds = is_on ? trace->kinds | kind : trace->kinds & ~kind;
}

static const Choice switches[] = {{"on", true}, {"off", false}, {0}};

static bool parse_heap(const char *text, RkTraceSettings *trace, GError **error)
{
    static const char sample[] = "sample=";
    int64_t is_on = true;
    double bytes = 0;
    if (g_ascii_strcasecmp(text, "sample") == 0) {
        bytes = DEFAULT_SAMPLE_BYTES;
    } else if (g_ascii_strncasecmp(text, sample, strlen(sample)) == 0) {
        if (!parse_quantity(text + strlen(sample), size_units, 1, &bytes) ||
            !(bytes >= 1 && bytes <= LARGEST_SAMPLE_BYTES))
            return refuse(error, "-H sample= takes a size from 1 to 1GiB, such as 4096 or 64KiB, not '%s'",
                          text + strlen(sample));
    } else if (!choose(switches, text, &is_on)) {
        return refuse(error, "-H takes on, off, sample or sample=BYTES, not '%s'", text);
    }
    trace->heap_sample_bytes = (int64_t)bytes;
    set_trace(trace, RK_TRACE_HEAP, is_on);
    return true;
}

// A trace needs nothing here if its option in the schema is a letter of its own and "on", as "-i on" is.
static char trace_letter(RkPacketType type)
{
    return rk_schema_packet(type)->trace ? rk_schema_packet(type)->option[1] : '\0';
}

void rk_print_usage(void)
{
    g_autoptr(GString) others = g_string_new("");
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        const RkPacketInfo *info = rk_schema_packet(type);
        char start[] = {'\n', ' ', ' ', '-', trace_letter(type), '\0'};
        if (info->topic && !strstr(usage, start))
            g_string_append_printf(others, "  %-21s trace %s\n", info->option, info->topic);
    }
    printf(usage, others->str);
}

static bool parse_trace(RkPacketType type, const char *text, RkTraceSettings *trace, GError **error)
{
    int64_t is_on;
    if (!choose(switches, text, &is_on))
        return refuse(error, "-%c takes on or off, not '%s'", trace_letter(type), text);
    set_trace(trace, rk_schema_packet(type)->trace, is_on);
    return true;
}

static bool parse_mpi(const char *text, RkOptions *options, GError **error)
{
    int64_t is_on;
    if (!choose(switches, text, &is_on))
        return refuse(error, "-m takes on or off, not '%s'", text);
#ifndef TRACES_MPI
    if (is_on)
        return refuse(error, "this collect cannot trace MPI: it was configured --without-mpi");
#endif
    set_trace(&options->trace, RK_TRACE_MPI, is_on);
    options->ignores_job = !is_on;
    return true;
}

static bool parse_locks(const char *text, RkTraceSettings *trace, GError **error)
{
    static const Choice thresholds[] = {{"on", 0}, {"calibrate", 0}, {"all", -1}, {"off", 0}, {0}};
    double time;
    if (!choose(thresholds, text, &trace->sync_threshold)) {
        if (!parse_quantity(text, time_units, RK_MICROSECOND, &time) || !(time >= 0 && time <= LONGEST_THRESHOLD))
            return refuse(error, "-s takes on, all, off or a time up to an hour such as 100 (us) or 2ms, not '%s'",
                          text);
        trace->sync_threshold = (int64_t)time;
    }
    set_trace(trace, RK_TRACE_SYNC, g_ascii_strcasecmp(text, "off") != 0);
    return true;
}

static bool parse_checks(const char *text, RkTraceSettings *trace, GError **error)
{
    static const Choice checks[] = {{"deadlock", RK_TRACE_DEADLOCK}, {"race", RK_TRACE_RACE}, {"off", 0}, {0}};
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    for (char **word = words; *word || word == words; word++) {
        int64_t kind;
        if (!*word || !choose(checks, g_strstrip(*word), &kind))
            return refuse(error, "-r takes deadlock, race, both with a comma between, or off, not '%s'", text);
        set_trace(trace, kind ?: RK_TRACE_DEADLOCK | RK_TRACE_RACE, kind != 0);
    }
    return true;
}

static bool parse_openmp(const char *text, RkOpenmpMode *mode, GError **error)
{
    static const Choice choices[] = {
        {"on", RK_OPENMP_ON}, {"libomp", RK_OPENMP_ON_LIBOMP}, {"off", RK_OPENMP_OFF}, {0}};
    int64_t value;
    if (!choose(choices, text ?: "on", &value))
        return refuse(error, "--openmp stands alone, or takes =libomp or =off, not '%s'", text);
    *mode = value;
    return HAVE_OPENMP || *mode == RK_OPENMP_OFF ||
           refuse(error,
                  "this collect was built without --openmp; install Debian's package libomp-dev and build it again");
}

static bool parse_moment(const char *text, int64_t *moment)
{
    // Here gprofng's `m` means minutes.
    static const Choice units[] = {{"us", RK_MICROSECOND},
                                   {"ms", RK_MILLISECOND},
                                   {"s", RK_SECOND},
                                   {"m", 60 * RK_SECOND},
                                   {"min", 60 * RK_SECOND},
                                   {"h", 3600 * RK_SECOND},
                                   {0}};
    double time;
    if (!parse_quantity(text, units, RK_SECOND, &time) || !(time >= 0 && time <= LATEST_TIME))
        return false;
    *moment = (int64_t)time;
    return true;
}

static bool parse_window(const char *text, RkOptions *options, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "-", 2);
    bool has_start = parts[0] && parts[1];
    const char *end = has_start ? parts[1] : text;
    options->window_start = options->window_end = 0;
    if ((has_start && !parse_moment(parts[0], &options->window_start)) ||
        (!(has_start && !*end) && !parse_moment(end, &options->window_end)))
        return refuse(error, "-t takes END, START-END or START-, in seconds or with a suffix as in 500ms-2m, not '%s'",
                      text);
    if (options->window_end ? options->window_end <= options->window_start : !has_start)
        return refuse(error, "-t %s would record nothing: the end must come after the start", text);
    return true;
}

// 0 if there is no such signal.
static int find_signal(const char *text)
{
    guint64 number;
    if (g_ascii_string_to_unsigned(text, 10, 1, SIGRTMAX, &number, NULL))
        return (int)number;
    const char *name = g_ascii_strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    for (int candidate = 1; candidate <= SIGRTMAX; candidate++) {
        g_autofree char *from_first =
            g_strdup_printf(candidate == SIGRTMIN ? "RTMIN" : "RTMIN%+d", candidate - SIGRTMIN);
        g_autofree char *from_last =
            g_strdup_printf(candidate == SIGRTMAX ? "RTMAX" : "RTMAX%+d", candidate - SIGRTMAX);
        if (g_ascii_strcasecmp(name, rk_signal_name(candidate) ?: from_first) == 0 ||
            g_ascii_strcasecmp(name, from_last) == 0)
            return candidate;
    }
    return 0;
}

static bool is_spare_signal(int number)
{
    static const int needed[] = {SIGKILL, SIGSTOP, SIGCONT, SIGCHLD, SIGSEGV, SIGBUS, SIGILL,
                                 SIGFPE,  SIGTRAP, SIGABRT, SIGSYS,  SIGTTIN, SIGTTOU};
    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
        if (number == needed[i])
            return false;
    return number <= SIGSYS || number >= SIGRTMIN;
}

static bool parse_pause(const char *text, RkOptions *options, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ",", 2);
    options->pause_signal = parts[0] ? find_signal(g_strstrip(parts[0])) : 0;
    if (!options->pause_signal || (parts[1] && g_ascii_strcasecmp(g_strstrip(parts[1]), "r") != 0))
        return refuse(error, "-y takes a signal's name or number, and ,r to start recording, as in USR1,r; not '%s'",
                      text);
    options->starts_paused = !parts[1];
    return is_spare_signal(options->pause_signal) ||
           refuse(error, "-y cannot use signal %s, which programs need; choose another, such as USR1", parts[0]);
}

static bool parse_snapshots(const char *text, RkOptions *options, GError **error)
{
    static const Choice periods[] = {{"on", RK_SECOND}, {"off", 0}, {0}};
    if (!choose(periods, text, &options->snapshot_period) &&
        (!parse_moment(text, &options->snapshot_period) ||
         (options->snapshot_period && options->snapshot_period < SHORTEST_SNAPSHOT_PERIOD)))
        return refuse(error, "-S takes on, off or a time of at least 10ms: seconds, or with a suffix; not '%s'", text);
    options->snapshots_count_events = options->snapshot_period != 0;
    return true;
}

static bool parse_snapshot_signal(const char *text, int *number, GError **error)
{
    g_autofree char *name = g_strstrip(g_strdup(text));
    *number = find_signal(name);
    if (!*number)
        return refuse(error, "-l takes a signal's name or number, as in USR2; not '%s'", text);
    return is_spare_signal(*number) ||
           refuse(error, "-l cannot use signal %s, which programs need; choose another, such as USR2", name);
}

static bool parse_limit(const char *text, int64_t *limit, GError **error)
{
    static const Choice words[] = {{"none", 0}, {"unlimited", 0}, {"off", 0}, {0}};
    double bytes;
    if (choose(words, text, limit))
        return true;
    if (!parse_quantity(text, size_units, 1000000, &bytes) || !(bytes >= 1 && bytes <= LARGEST_LIMIT))
        return refuse(error, "-L takes none or a size above 0 such as 100 (MB) or 2GiB, not '%s'", text);
    *limit = (int64_t)bytes;
    return true;
}

static void clear_pattern(RkOptions *options)
{
    if (options->follow_pattern)
        regfree(options->follow_pattern);
    g_clear_pointer(&options->follow_pattern, g_free);
}

static bool parse_follow(const char *text, RkOptions *options, GError **error)
{
    static const Choice choices[] = {{"on", true}, {"all", true}, {"off", false}, {0}};
    int64_t follow = true;
    if (text[0] != '=' && !choose(choices, text, &follow))
        return refuse(error, "-F takes on, off or =REGEX, not '%s'", text);
    options->follow = follow;
    clear_pattern(options);
    if (text[0] != '=')
        return true;
    g_autofree regex_t *pattern = g_new(regex_t, 1);
    int result = regcomp(pattern, text + 1, REG_EXTENDED | REG_NOSUB);
    if (result != 0) {
        char reason[128];
        regerror(result, pattern, reason, sizeof reason);
        return refuse(error, "-F %s is not a regular expression: %s", text, reason);
    }
    options->follow_pattern = g_steal_pointer(&pattern);
    return true;
}

static bool parse_archive(const char *text, RkArchiveMode *mode, GError **error)
{
    static const Choice choices[] = {{"on", RK_ARCHIVE_OBJECTS},
                                     {"ldobjects", RK_ARCHIVE_OBJECTS},
                                     {"usedldobjects", RK_ARCHIVE_OBJECTS},
                                     {"src", RK_ARCHIVE_SOURCES},
                                     {"usedsrc", RK_ARCHIVE_SOURCES},
                                     {"off", RK_ARCHIVE_OFF},
                                     {0}};
    int64_t value;
    if (!choose(choices, text, &value))
        return refuse(error, "-a takes on, off or src, not '%s'", text);
    *mode = value;
    return true;
}

static bool parse_events(const char *text, RkOptions *options, GError **error)
{
    static const Choice words[] = {{"auto", true}, {"on", true}, {"off", false}, {0}};
    int64_t chooses;
    if (!choose(words, text, &chooses))
        return rk_events_parse(options->events, text, error);
    options->chooses_events = chooses;
    if (!chooses)
        g_array_set_size(options->events, 0);
    return true;
}

static bool parse_pid(const char *text, pid_t *pid, GError **error)
{
    g_autofree char *bare = g_strstrip(g_strdup(text));
    guint64 number;
    if (!g_ascii_string_to_unsigned(bare, 10, 1, INT32_MAX, &number, NULL))
        return refuse(error, "-P takes the id of one process, as pgrep -n NAME prints it, not '%s'", text);
    *pid = (pid_t)number;
    return true;
}

static bool check_attaching(const RkOptions *options, GError **error)
{
    if (options->command[0])
        return refuse(error, "-P attaches to a running process, so there is no program to name: leave out one of them");
    if (options->openmp)
        return refuse(error, "OpenMP states cannot be had from a process that is already running; start the program "
                             "under collect, or leave out --openmp");
    return !options->trace.kinds ||
           refuse(error, "calls cannot be traced in a process that is already running; start the program under "
                         "collect, where -y or -t chooses when to record, or leave out -H, -i, -s, -w, -r and -m");
}

static bool apply(RkOptions *options, int option, char **arguments, GError **error)
{
    switch (option) {
    case 'p':
        return parse_period(optarg, &options->period, error);
    case 'H':
        return parse_heap(optarg, &options->trace, error);
    case 'm':
        return parse_mpi(optarg, options, error);
    case 's':
        return parse_locks(optarg, &options->trace, error);
    case 'r':
        return parse_checks(optarg, &options->trace, error);
    case 't':
        return parse_window(optarg, options, error);
    case 'y':
        return parse_pause(optarg, options, error);
    case 'S':
        return parse_snapshots(optarg, options, error);
    case 'l':
        return parse_snapshot_signal(optarg, &options->snapshot_signal, error);
    case 'L':
        return parse_limit(optarg, &options->size_limit, error);
    case 'o':
    case 'O':
        options->output = optarg;
        options->replace = option == 'O';
        return optarg[0] || refuse(error, "-%c needs the name of a folder", option);
    case 'F':
        return parse_follow(optarg, options, error);
    case 'a':
        return parse_archive(optarg, &options->archive, error);
    case 'C':
        g_ptr_array_add(options->notes, optarg);
        return true;
    case OPTION_OPENMP:
        return parse_openmp(optarg, &options->openmp, error);
    case OPTION_WAIT:
        options->wait = true;
        return true;
    case 'h':
        if (!g_str_equal(arguments[optind - 1], "-help"))
            return parse_events(optarg, options, error);
        options->action = RK_ACTION_HELP;
        return true;
    case 'P':
        return parse_pid(optarg, &options->attach_pid, error);
    case OPTION_DIAGNOSE:
        options->action = RK_ACTION_DIAGNOSE;
        return true;
    case OPTION_HELP:
    case OPTION_VERSION:
        options->action = option == OPTION_HELP ? RK_ACTION_HELP : RK_ACTION_VERSION;
        return true;
    case ':':
        options->action = optopt == 'h' ? RK_ACTION_EVENTS : options->action;
        return optopt == 'h' || refuse(error, "%s needs a value; see collect --help", arguments[optind - 1]);
    default:
        for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
            if (option == trace_letter(type))
                return parse_trace(type, optarg, &options->trace, error);
        if (optopt > 0 && optopt < OPTION_WAIT)
            return refuse(error, "there is no option -%c; see collect --help", optopt);
        return refuse(error, "there is no option %s; see collect --help", arguments[optind - 1]);
    }
}

bool rk_options_parse(RkOptions *options, int count, char **arguments, GError **error)
{
    static const struct option long_options[] = {{"output", required_argument, NULL, 'o'},
                                                 {"heap", required_argument, NULL, 'H'},
                                                 {"io", required_argument, NULL, 'i'},
                                                 {"locks", required_argument, NULL, 's'},
                                                 {"wakeups", required_argument, NULL, 'w'},
                                                 {"wait", no_argument, NULL, OPTION_WAIT},
                                                 {"diagnose", no_argument, NULL, OPTION_DIAGNOSE},
                                                 {"help", no_argument, NULL, OPTION_HELP},
                                                 {"version", no_argument, NULL, OPTION_VERSION},
                                                 {"openmp", optional_argument, NULL, OPTION_OPENMP},
                                                 {0}};
    *options = (RkOptions){
        .period = 10 * RK_MILLISECOND, .follow = true, .archive = RK_ARCHIVE_OBJECTS, .notes = g_ptr_array_new()};
    options->snapshot_period = RK_SECOND;
    options->events = rk_events_new();
    g_autoptr(GString) letters = g_string_new("+:p:t:y:S:l:L:o:O:F:a:C:h:P:");
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        if (trace_letter(type))
            g_string_append_printf(letters, "%c:", trace_letter(type));
    for (int option; (option = getopt_long(count, arguments, letters->str, long_options, NULL)) != -1;)
        if (!apply(options, option, arguments, error))
            return false;
    if (options->snapshot_signal && options->snapshot_signal == options->pause_signal)
        return refuse(error, "-l and -y need different signals, such as USR1 and USR2");
    if ((options->trace.kinds & RK_TRACE_RACE) && (options->trace.kinds & RK_TRACE_HEAP))
        return refuse(error, "-H cannot go with -r race, since ThreadSanitizer replaces the allocator; trace the heap "
                             "of an ordinary build");
    if ((options->trace.kinds & RK_TRACE_WAKEUP) && !options->period)
        return refuse(error, "-w cannot go with -p off, since the critical path is made of the threads' time");
    options->command = arguments + optind;
    if (options->action == RK_ACTION_RUN && options->attach_pid)
        return check_attaching(options, error);
    return options->action != RK_ACTION_RUN || optind < count ||
           refuse(error, "name the program to run, as in: collect ./app; see collect --help");
}

void rk_options_clear(RkOptions *options)
{
    clear_pattern(options);
    g_clear_pointer(&options->events, g_array_unref);
    g_clear_pointer(&options->notes, g_ptr_array_unref);
}
