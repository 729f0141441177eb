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

struct RkTickets {
    RkWriter *writer;
    RkModules *modules;
    GArray *slots;
    GHashTable *chains; // by the stack, for those of several links
    bool has_warned;
};

RkTickets *rk_tickets_new(RkWriter *writer, RkModules *modules)
{
    RkTickets *tickets = g_new(RkTickets, 1);
    *tickets = (RkTickets){writer, modules, g_array_new(false, true, sizeof(Slot)),
                           .chains = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return tickets;
}

void rk_tickets_free(RkTickets *tickets)
{
    g_array_unref(tickets->slots);
    g_hash_table_unref(tickets->chains);
    g_free(tickets);
}

static uint32_t lengthen_chain(RkTickets *tickets, uint32_t under, uint32_t own)
{
    const Chain *known = g_hash_table_lookup(tickets->chains, GUINT_TO_POINTER(under));
    Chain chain = known ? *known : (Chain){under, 1};
    if (chain.links == LONGEST_CHAIN) {
        under = rk_writer_join_stacks(tickets->writer, chain.first,
                                      rk_modules_extend_named(tickets->modules, 0, "<Truncated-stack>"));
        chain.links = 1;
    }
    chain.links++;
    uint32_t stack = rk_writer_join_stacks(tickets->writer, under, own);
    if (!g_hash_table_contains(tickets->chains, GUINT_TO_POINTER(stack)))
        g_hash_table_insert(tickets->chains, GUINT_TO_POINTER(stack), g_memdup2(&chain, sizeof chain));
    return stack;
}

void rk_tickets_add(RkTickets *tickets, const RkSubmission *submission)
{
    if (tickets->slots->len == 0) {
        const RkProperty *properties[] = {rk_schema_find("STACKID"), rk_schema_find("SUBMITTED")};
        rk_writer_add_feature(tickets->writer, rk_schema_packet(RK_PACKET_SUBMIT)->name);
        rk_writer_declare_packets(tickets->writer, RK_PACKET_SUBMIT, properties, G_N_ELEMENTS(properties));
    }
    rk_writer_add_packet(tickets->writer, RK_PACKET_SUBMIT, submission->time, submission->thread,
                         (int64_t[]){submission->stack, (int64_t)submission->ticket});
    uint32_t place = submission->ticket % KEPT_TICKETS;
    if (place >= tickets->slots->len)
        g_array_set_size(tickets->slots, place + 1);
    g_array_index(tickets->slots, Slot, place) =
        (Slot){submission->ticket / KEPT_TICKETS + 1,
               submission->under ? lengthen_chain(tickets, submission->under, submission->stack) : submission->stack};
}

uint32_t rk_tickets_find(RkTickets *tickets, uint64_t ticket)
{
    uint32_t place = ticket % KEPT_TICKETS;
    Slot slot = place < tickets->slots->len ? g_array_index(tickets->slots, Slot, place) : (Slot){0};
    if (slot.round == ticket / KEPT_TICKETS + 1)
        return slot.stack;
    if (ticket && !tickets->has_warned)
        rk_writer_set_warning(tickets->writer, "unknown-ticket",
                              "some work stands under no submitter: its ticket came from no recorded call of "
                              "reckon_async_submit, or is over 4 million tickets old");
    tickets->has_warned |= ticket != 0;
    return 0;
}
