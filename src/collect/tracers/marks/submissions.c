#include "collect/tracers/marks/submissions.h"

// Nobody says when a ticket is done with, so each takes the place of the one that is this much older.
enum { KEPT_TICKETS = 1 << 22 };

// Work that submits work may go on for ever. A longer chain keeps its first link and its last ones.
enum { LONGEST_CHAIN = 16 };

typedef struct {
    uint32_t round; // the ticket's number / KEPT_TICKETS + 1
    uint32_t stack;
} Slot;

typedef struct {
    uint32_t first; // the stack of its first link
    uint32_t links;
} Chain;

struct RkSubmissions {
    const RkTracerContext *context;
    GArray *slots;
    GHashTable *chains; // by the stack, for those of several links
    bool has_warned;
};

RkSubmissions *rk_submissions_new(const RkTracerContext *context)
{
    return RK_NEW((RkSubmissions){context, g_array_new(false, true, sizeof(Slot)),
                                  .chains = g_hash_table_new_full(NULL, NULL, NULL, g_free)});
}

void rk_submissions_free(RkSubmissions *submissions)
{
    g_array_unref(submissions->slots);
    g_hash_table_unref(submissions->chains);
    g_free(submissions);
}

static uint32_t lengthen_chain(RkSubmissions *submissions, uint32_t under, uint32_t own)
{
    const Chain *known = g_hash_table_lookup(submissions->chains, GUINT_TO_POINTER(under));
    Chain chain = known ? *known : (Chain){under, 1};
    if (chain.links == LONGEST_CHAIN) {
        under = rk_tagger_join(submissions->context->tagger, chain.first,
                               rk_modules_extend_named(submissions->context->modules, 0, "<Truncated-stack>"));
        chain.links = 1;
    }
    chain.links++;
    uint32_t stack = rk_tagger_join(submissions->context->tagger, under, own);
    if (!g_hash_table_contains(submissions->chains, GUINT_TO_POINTER(stack)))
        g_hash_table_insert(submissions->chains, GUINT_TO_POINTER(stack), g_memdup2(&chain, sizeof chain));
    return stack;
}

void rk_submissions_add(RkSubmissions *submissions, const RkSubmission *submission)
{
    if (submissions->slots->len == 0)
        rk_declare_packets(submissions->context, RK_PACKET_SUBMIT, (const char *[]){"STACKID", "SUBMITTED", NULL});
    rk_tagger_add_packet(submissions->context->tagger, RK_PACKET_SUBMIT, submission->time, submission->thread,
                         (int64_t[]){submission->stack, (int64_t)submission->ticket});
    uint32_t index = submission->ticket % KEPT_TICKETS;
    if (index >= submissions->slots->len)
        g_array_set_size(submissions->slots, index + 1);
    g_array_index(submissions->slots, Slot, index) = (Slot){
        submission->ticket / KEPT_TICKETS + 1,
        submission->under ? lengthen_chain(submissions, submission->under, submission->stack) : submission->stack};
}

uint32_t rk_submissions_find(RkSubmissions *submissions, uint64_t ticket)
{
    uint32_t index = ticket % KEPT_TICKETS;
    Slot slot = index < submissions->slots->len ? g_array_index(submissions->slots, Slot, index) : (Slot){0};
    if (slot.round == ticket / KEPT_TICKETS + 1)
        return slot.stack;
    if (ticket && !submissions->has_warned)
        rk_writer_set_warning(submissions->context->writer, "unknown-ticket",
                              "some work stands under no submitter: its ticket came from no recorded call of "
                              "reckon_async_submit, or is over 4 million tickets old");
    submissions->has_warned |= ticket != 0;
    return 0;
}
