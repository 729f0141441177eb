// The recorder's part of --openmp: the region sites, which are the stacks that open parallel regions; the states and
// stacks of clock packets; and which states the runtimes that were met can reveal.
#include "collect/shared/openmp_records.h"
#include "collect/tracers/openmp/region_stacks.h"
#include "collect/watch/watch.h"

enum { ANY_CODE = RK_FOUND_GCC_CODE | RK_FOUND_LLVM_CODE };

static const struct {
    unsigned revealed_by; // any of these findings
    const char *frame;    // for time in the runtime; NULL for the program's own work
} states[RK_OMP_STATES] = {
    [RK_OMP_NONE] = {ANY_CODE, NULL},
    [RK_OMP_OVERHEAD] = {ANY_CODE, "<OMP-overhead>"},
    [RK_OMP_WORK] = {ANY_CODE, NULL},
    [RK_OMP_IMPLICIT_BARRIER] = {ANY_CODE, "<OMP-implicit_barrier>"},
    [RK_OMP_EXPLICIT_BARRIER] = {ANY_CODE, "<OMP-explicit_barrier>"},
    [RK_OMP_IDLE] = {ANY_CODE, "<OMP-idle>"},
    [RK_OMP_SERIAL] = {ANY_CODE, NULL},
    [RK_OMP_REDUCTION] = {RK_FOUND_LLVM_CODE, NULL},
    [RK_OMP_LOCK_WAIT] = {ANY_CODE, "<OMP-lock_wait>"},
    [RK_OMP_CRITICAL_WAIT] = {ANY_CODE, "<OMP-critical_section_wait>"},
    [RK_OMP_ORDERED_WAIT] = {ANY_CODE, "<OMP-ordered_section_wait>"},
    [RK_OMP_ATOMIC_WAIT] = {RK_FOUND_GCC_CODE | RK_FOUND_ATOMIC_CALL, "<OMP-atomic_wait>"},
    [RK_OMP_TASK_WAIT] = {ANY_CODE, "<OMP-task_wait>"},
    [RK_OMP_MASTER] = {RK_FOUND_LLVM_CODE, NULL},
    [RK_OMP_SINGLE] = {RK_FOUND_LLVM_CODE, NULL},
    [RK_OMP_ORDERED] = {ANY_CODE, NULL},
};

static const struct {
    unsigned findings; // all of them
    const char *key;
    const char *sentence;
} warnings[] = {
    {ANY_CODE, "openmp-mixed",
     "the OpenMP code came from both gcc and clang: omprduc, ompmstr and ompsngl cover only clang's, and ompatwt "
     "only gcc's"},
    {RK_FOUND_OTHER_TOOL, "openmp-tool",
     "LLVM's OpenMP runtime takes one tool, and the program has its own, so code built by clang has no OpenMP states"},
    {RK_FOUND_OLD_CODE, "openmp-old",
     "some regions were built by a gcc older than 4.9, and their OpenMP states and stacks are incomplete"},
    {RK_FOUND_TOO_MANY_TASKS, "openmp-tasks",
     "a process has over 512 task directives; the work of the others counts as the wait during which they ran"},
};

typedef struct {
    RkWatch *watch;
    RkOpenmpStacks *stacks;
    GArray *region_sites;    // of uint32_t: stacks, by number
    unsigned declared;       // a bit for each state
    bool has_silent_threads; // they ran without a state, and may be the workers of a runtime that cannot be seen
} Tracer;

static uint32_t rewrite_stateless(void *data, uint32_t stack, uint32_t region_site)
{
    Tracer *openmp = data;
    return rk_openmp_stack(openmp->stacks, stack, region_site,
                           rk_openmp_ends_in_runtime(openmp->stacks, stack) ? "<OMP-runtime>" : NULL);
}

static void *create(const RkTracerContext *context)
{
    RkWatch *watch = context->watch;
    if (!context->options->openmp)
        return NULL;
    Tracer *openmp = RK_NEW((Tracer){watch, rk_openmp_stacks_new(watch->writer, watch->modules),
                                     .region_sites = g_array_new(false, true, sizeof(uint32_t))});
    if (rk_channel_shared(watch->channel)->openmp.announces_joins)
        rk_tagger_set_rewriter(context->tagger, rewrite_stateless, openmp);
    return openmp;
}

static void finish(void *tracer)
{
    Tracer *openmp = tracer;
    rk_openmp_stacks_free(openmp->stacks);
    g_array_unref(openmp->region_sites);
    g_free(openmp);
}

static uint32_t region_site_stack(const Tracer *openmp, uint32_t number)
{
    uint32_t index = number % RK_REGION_SITES;
    return number && index < openmp->region_sites->len ? g_array_index(openmp->region_sites, uint32_t, index) : 0;
}

static void read_record(void *tracer, const RkTraceEvent *event, const RkRecord *header)
{
    Tracer *openmp = tracer;
    const RkOpenmpRecord *record = (const RkOpenmpRecord *)header;
    if (record->header.has_stack) {
        uint32_t index = record->region_site % RK_REGION_SITES;
        if (index >= openmp->region_sites->len)
            g_array_set_size(openmp->region_sites, index + 1);
        g_array_index(openmp->region_sites, uint32_t, index) =
            rk_openmp_stack(openmp->stacks, event->stack, region_site_stack(openmp, record->outer), "");
    } else if (rk_process_find_task(event->process->watched, event->tid)) {
        rk_tagger_change(openmp->watch->tagger, event->thread, header->time)->region_site =
            region_site_stack(openmp, record->region_site);
    }
}

static uint32_t final_stack(Tracer *openmp, const RkObservation *observed, bool was_sampled)
{
    RkOpenmpState state = observed->activity.states[RK_RUNTIME_OPENMP];
    const char *frame = states[state].frame;
    if (state == RK_OMP_IDLE)
        return rk_openmp_stack(openmp->stacks, 0, 0, frame);
    uint32_t region = was_sampled ? 0 : region_site_stack(openmp, observed->activity.innermost);
    if (region)
        return rk_openmp_stack(openmp->stacks, 0, region, frame ?: "<Unsampled>");
    return rk_openmp_stack(openmp->stacks, observed->stack,
                           region_site_stack(openmp, observed->activity.team.region_site), frame);
}

// Gives the span its final state and stack (see region_stacks.h).
static void amend_span(void *tracer, const RkTask *task, RkObservation *observed)
{
    Tracer *openmp = tracer;
    uint8_t *state = &observed->activity.states[RK_RUNTIME_OPENMP];
    *state %= RK_OMP_STATES;
    openmp->has_silent_threads |= *state == RK_OMP_NONE && observed->state == RK_STATE_USER && observed->seen;
    // Calls that never wait, such as for a loop's next iterations, are too many to report.
    if (!states[*state].frame && rk_openmp_ends_in_runtime(openmp->stacks, observed->stack))
        *state = RK_OMP_OVERHEAD;
    observed->stack = final_stack(openmp, observed, observed->stack != task->unsampled_stack);
    if (observed->state == RK_STATE_USER_LOCK && states[*state].frame && *state != RK_OMP_OVERHEAD)
        observed->contended =
            *state == RK_OMP_LOCK_WAIT || *state == RK_OMP_CRITICAL_WAIT || *state == RK_OMP_ATOMIC_WAIT;
}

static void declare(Tracer *openmp, RkOpenmpState state)
{
    if (openmp->declared >> state & 1 || !openmp->watch->options->period)
        return;
    openmp->declared |= 1U << state;
    g_autofree char *feature = g_strconcat("OMPSTATE.", rk_schema_find("OMPSTATE")->codes[state].name, NULL);
    rk_writer_add_feature(openmp->watch->writer, feature);
}

static void warn(const Tracer *openmp, const char *key, const char *sentence, GPtrArray *sentences)
{
    rk_writer_set_warning(openmp->watch->writer, key, sentence);
    if (sentences)
        g_ptr_array_add(sentences, g_strdup(sentence));
}

static void report_no_region(Tracer *openmp, GPtrArray *sentences)
{
    warn(openmp, "openmp-none",
         "no OpenMP region was seen: the program opened none, has its runtime linked in statically, or runs with "
         "OMP_TOOL=disabled",
         sentences);
    if (!openmp->has_silent_threads) {
        declare(openmp, RK_OMP_WORK);
        declare(openmp, RK_OMP_SERIAL);
    }
}

static void report(void *tracer, GPtrArray *sentences)
{
    Tracer *openmp = tracer;
    unsigned found = rk_channel_shared(openmp->watch->channel)->openmp.findings;
    for (RkOpenmpState state = 0; state < RK_OMP_STATES; state++)
        if (found & states[state].revealed_by)
            declare(openmp, state);
    for (size_t i = 0; i < G_N_ELEMENTS(warnings); i++)
        if ((found & warnings[i].findings) == warnings[i].findings)
            warn(openmp, warnings[i].key, warnings[i].sentence, sentences);
    if (sentences && !(found & (ANY_CODE | RK_FOUND_OTHER_TOOL | RK_FOUND_OLD_CODE)))
        report_no_region(openmp, sentences);
    static const char *const runtimes[] = {"no runtime seen", "on GNU libgomp", "on LLVM libomp",
                                           "on GNU libgomp and LLVM libomp"};
    rk_writer_set_fact(openmp->watch->writer, "openmp", "OpenMP states",
                       runtimes[!!(found & RK_FOUND_LIBGOMP) + 2 * !!(found & RK_FOUND_LIBOMP)]);
}

const RkTracer rk_openmp_tracer = {
    .create = create,
    .finish = finish,
    .kind = RK_RECORD_OPENMP,
    .least_record_size = sizeof(RkOpenmpRecord),
    .read = read_record,
    .amend_span = amend_span,
    .report = report,
};
