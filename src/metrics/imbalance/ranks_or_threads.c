#include "metrics/imbalance/ranks_or_threads.h"

#include "experiment/dataset/recordings.h"
#include "expr/program.h"
#include "metrics/packets/filter.h"
#include "metrics/packets/packets.h"

#include <stdlib.h>

// A filter as a test of one thread.
typedef struct {
    const RkDataset *dataset;
    RkProgram *program;
    RkMachine *machine;
    GPtrArray *tables;
    size_t property_count;
    const RkProperty *properties;
    bool *is_read;
    RkInteger *values;
    const RkInteger **columns;
} Test;

static void test_clear(Test *test)
{
    g_clear_pointer(&test->machine, rk_machine_free);
    g_clear_pointer(&test->program, rk_program_free);
    g_ptr_array_unref(test->tables);
    g_free(test->is_read);
    g_free(test->values);
    g_free(test->columns);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Test, test_clear)

static bool compile_test(Test *test, const RkFilter *filter, GError **error)
{
    g_autoptr(RkPackets) packets = rk_packets_new(test->dataset);
    packets->stands_for_threads = true;
    RkRef keep;
    if (!rk_packets_compile_filter(packets, RK_PACKET_CLOCK, filter ? filter->statement : NULL, &keep, error))
        return false;
    // All that are left are tests of texts.
    const RkCallTree no_stacks = {.catalog = rk_dataset_catalog(test->dataset)};
    for (size_t i = 0; i < packets->tables->len; i++) {
        g_ptr_array_add(test->tables, rk_lookup_table_fill(packets->tables->pdata[i], &no_stacks, NULL, error));
        if (!test->tables->pdata[i])
            return false;
    }
    test->properties = rk_dataset_properties(test->dataset, &test->property_count);
    test->is_read = g_new0(bool, test->property_count);
    test->values = g_new0(RkInteger, test->property_count);
    test->columns = g_new(const RkInteger *, test->property_count);
    for (size_t i = 0; i < test->property_count; i++)
        test->columns[i] = &test->values[i];
    g_autofree bool *gathered = g_new0(bool, packets->tables->len);
    rk_graph_mark_inputs(packets->graphs[RK_PACKET_CLOCK], &keep, 1, test->is_read, gathered);
    test->program = rk_program_new(packets->graphs[RK_PACKET_CLOCK], &keep, 1, NULL);
    test->machine = rk_machine_new(test->program);
    return true;
}

static bool passes(const Test *test, size_t participant, size_t thread)
{
    for (size_t i = 0; i < test->property_count; i++)
        if (test->is_read[i] && rk_property_is_of_thread(&test->properties[i]))
            test->values[i] = rk_recordings_value(test->dataset, participant, thread, &test->properties[i]);
    rk_machine_run(test->machine, (RkInput){test->columns, (const uint32_t *const *)test->tables->pdata}, 0, 1);
    return *(const RkTruth *)rk_machine_output(test->machine, 0);
}

enum { PROCESS, THREAD, PID, TID, NAME, DETAILS };

static RkRankOrThread describe(const RkDataset *dataset, const RkProperty *const *details, size_t participant,
                               size_t thread, RkImbalanceOver kind)
{
    int64_t values[DETAILS];
    for (size_t i = 0; i < DETAILS; i++)
        values[i] = rk_recordings_value(dataset, participant, kind == RK_OVER_RANKS ? 0 : thread, details[i]);
    RkRecordingInfo whole = rk_recordings_info(dataset, participant);
    return (RkRankOrThread){rk_owner_id(values[PROCESS], kind == RK_OVER_RANKS ? 0 : values[THREAD]),
                            whole.rank,
                            whole.host,
                            values[PID],
                            values[TID],
                            values[NAME]};
}

RK_DEFINE_ORDER(compare_owners, RkRankOrThread, id)

bool rk_dataset_has_ranks(const RkDataset *dataset)
{
    for (size_t i = 0; i < rk_recordings_count(dataset); i++)
        if (rk_recordings_info(dataset, i).rank >= 0)
            return true;
    return false;
}

GArray *rk_ranks_or_threads_list(const RkDataset *dataset, const RkFilter *filter, RkImbalanceOver kind, GError **error)
{
    g_auto(Test) test = {dataset, .tables = g_ptr_array_new_with_free_func(g_free)};
    if (!compile_test(&test, filter, error))
        return NULL;
    const RkProperty *details[DETAILS] = {rk_schema_find("EXPID"), rk_schema_find("THRID"), rk_schema_find("PID"),
                                          rk_schema_find("TID"), rk_schema_find("THRNAME")};
    GArray *owners = g_array_new(false, false, sizeof(RkRankOrThread));
    for (size_t i = 0; i < rk_recordings_count(dataset); i++) {
        RkRecordingInfo participant = rk_recordings_info(dataset, i);
        bool is_wanted = kind == RK_OVER_THREADS || participant.rank >= 0;
        for (size_t thread = 0; is_wanted && thread < participant.thread_count; thread++) {
            if (!passes(&test, i, thread))
                continue;
            RkRankOrThread owner = describe(dataset, details, i, thread, kind);
            g_array_append_val(owners, owner);
            is_wanted = kind == RK_OVER_THREADS;
        }
    }
    g_array_sort(owners, compare_owners);
    return owners;
}

const RkRankOrThread *rk_ranks_or_threads_find(const GArray *owners, uint64_t id)
{
    return owners->len
               ? bsearch(&(RkRankOrThread){.id = id}, owners->data, owners->len, sizeof(RkRankOrThread), compare_owners)
               : NULL;
}
