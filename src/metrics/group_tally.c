#include "metrics/group_tally.h"

// The plan's last outputs are these two, and then the tuple.
enum { OUTPUT_TIME, OUTPUT_LENGTH, OUTPUT_TUPLE };

// Only damage makes a span longer than so many periods of a run, since the recorder ends each within seconds.
enum { MOST_PIECES = 1 << 16, NS_PER_US = 1000 };

typedef struct {
    const RkScanKeys *keys;
    const RkPlan *plan;
    const RkMachine *machine;
    GPtrArray *tallies;
    size_t *room;
    const RkInteger *tuple[RK_MAX_KEYS + 1];
    RkInteger places[RK_BATCH_ROWS];
} Batch;

// The parts of clock packets' spans that lie in earlier periods than the packets do.
typedef struct {
    size_t count;
    uint32_t rows[RK_BATCH_ROWS];
    RkInteger periods[RK_BATCH_ROWS];
    RkInteger lengths[RK_BATCH_ROWS];
} Pieces;

void rk_plan_add_keys(RkPlan *plan, const RkGroupNodes *nodes)
{
    g_array_index(plan->outputs, RkRef, RK_OUTPUT_STACK) = RK_FALSE;
    RkRef times[] = {nodes->period ? nodes->time : RK_FALSE, nodes->period ? nodes->length : RK_FALSE};
    g_array_append_vals(plan->outputs, times, G_N_ELEMENTS(times));
    g_array_append_vals(plan->outputs, nodes->tuple, nodes->width);
}

static const RkInteger *key_output(const Batch *batch, size_t output)
{
    return rk_machine_output(batch->machine,
                             batch->plan->outputs->len - batch->keys->nodes.width - OUTPUT_TUPLE + output);
}

static void place(const Batch *batch, RkKeyBatch tuples, RkInteger *places)
{
    size_t needed = rk_key_set_place(batch->keys->groups, tuples, places) + 1;
    if (needed <= *batch->room)
        return;
    *batch->room = MAX(needed, *batch->room + *batch->room / 2);
    for (size_t i = 0; i < batch->tallies->len; i++)
        rk_tally_resize(batch->tallies->pdata[i], *batch->room);
}

// Takes each piece from its packet's group, in the sums of NTICK_USEC, and gives it to the group of its own period.
static void move_pieces(const Batch *batch, Pieces *pieces)
{
    const RkGroupNodes *nodes = &batch->keys->nodes;
    RkInteger tuple[RK_MAX_KEYS + 1][RK_BATCH_ROWS], from[RK_BATCH_ROWS], to[RK_BATCH_ROWS];
    RkInteger masks[RK_BATCH_ROWS], negated[RK_BATCH_ROWS];
    const RkInteger *columns[RK_MAX_KEYS + 1];
    size_t count = pieces->count;
    for (size_t key = 0; key < nodes->width; key++) {
        for (size_t i = 0; i < count; i++)
            tuple[key][i] = batch->tuple[key][pieces->rows[i]];
        columns[key] = key == nodes->time_key ? pieces->periods : tuple[key];
    }
    place(batch, (RkKeyBatch){columns, pieces->lengths, count}, to);

    for (size_t number = 0; number < batch->plan->groups->len; number++) {
        RkAggregateGroup group = g_array_index(batch->plan->groups, RkAggregateGroup, number);
        const RkAggregate *first = batch->plan->aggregates->pdata[group.first];
        if (first->kind != RK_TALLY_INTEGER_SUM || first->value != nodes->length)
            continue;
        const RkInteger *row_masks = rk_machine_output(batch->machine, RK_OUTPUT_GROUPS + 2 * number);
        for (size_t i = 0; i < count; i++) {
            from[i] = batch->places[pieces->rows[i]];
            masks[i] = row_masks[pieces->rows[i]];
            negated[i] = -pieces->lengths[i];
        }
        RkTally **tallies = (RkTally **)batch->tallies->pdata + group.first;
        rk_tallies_add(tallies, group.count, (RkTallyBatch){from, masks, negated, count});
        rk_tallies_add(tallies, group.count, (RkTallyBatch){to, masks, pieces->lengths, count});
    }
    pieces->count = 0;
}

// A packet's time is the end of its span. What would lie before time 0 goes to the first period.
static void share_out_spans(const Batch *batch, size_t count)
{
    const RkInteger *ends = key_output(batch, OUTPUT_TIME), *lengths = key_output(batch, OUTPUT_LENGTH);
    const RkInteger *periods = batch->tuple[batch->keys->nodes.time_key];
    int64_t period = batch->keys->nodes.period;
    Pieces pieces;
    pieces.count = 0;
    for (size_t row = 0; row < count; row++) {
        int64_t number = periods[row];
        if (number <= 0 || lengths[row] <= 0 || !batch->places[row])
            continue;
        int64_t taken = (ends[row] - number * period) / NS_PER_US, lowest = MAX(number - MOST_PIECES, 0);
        while (taken < lengths[row] && number > lowest) {
            number--;
            int64_t reach = number == lowest ? lengths[row] : (ends[row] - number * period) / NS_PER_US;
            pieces.rows[pieces.count] = row;
            pieces.periods[pieces.count] = number;
            pieces.lengths[pieces.count] = MIN(reach, lengths[row]) - taken;
            taken = reach;
            if (++pieces.count == RK_BATCH_ROWS)
                move_pieces(batch, &pieces);
        }
    }
    if (pieces.count > 0)
        move_pieces(batch, &pieces);
}

void rk_tally_groups(const RkScanKeys *keys, const RkPlan *plan, const RkMachine *machine, size_t count,
                     GPtrArray *tallies, size_t *room)
{
    Batch batch = {keys, plan, machine, tallies, .tuple = {NULL}};
    batch.room = room;
    for (size_t key = 0; key < keys->nodes.width; key++)
        batch.tuple[key] = key_output(&batch, OUTPUT_TUPLE + key);
    place(&batch, (RkKeyBatch){batch.tuple, rk_machine_output(machine, RK_OUTPUT_KEEP), count}, batch.places);
    rk_plan_tally(plan, machine, batch.places, count, tallies);
    if (keys->nodes.period)
        share_out_spans(&batch, count);
}
