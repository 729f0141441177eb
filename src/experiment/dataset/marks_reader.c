#include "experiment/dataset/marks_reader.h"

#include "experiment/base/order.h"
#include "experiment/format/tags.h"
#include "unwind/binary_search.h"

// The time up to a snapshot.
typedef struct {
    int64_t process; // EXPID
    int64_t end;
    int64_t number;
    int64_t name;
} Interval;

static bool has_feature(const RkLog *log, const char *feature)
{
    RK_EACH_ROW (RkFeatureRow, row, log, RK_TABLE_FEATURES)
        if (g_str_equal(rk_log_text(log, row->name), feature))
            return true;
    return false;
}

GArray *rk_marks_unsplice_stacks(RkCatalog *catalog, GArray *joined, const RkLog *log)
{
    if (rk_log_size(log, RK_TABLE_SPLICES) == 1)
        return NULL;
    g_autofree bool *is_splice = g_new0(bool, joined->len);
    RK_EACH_ROW (RkSpliceRow, row, log, RK_TABLE_SPLICES)
        is_splice[row->stack] = true;
    GArray *unspliced = g_array_copy(joined);
    uint32_t *numbers = (uint32_t *)unspliced->data;
    for (size_t i = 1; i < unspliced->len; i++) {
        const RkStackRow *row = rk_log_row(log, RK_TABLE_STACKS, i);
        uint32_t site = rk_catalog_stacks(catalog, NULL)[numbers[i]].site;
        numbers[i] = rk_catalog_add_stack(catalog, is_splice[i] ? 0 : numbers[row->parent], site);
    }
    return unspliced;
}

static int64_t process_of(const RkRecording *recording, int64_t thread)
{
    return g_array_index(recording->threads, RkThread, thread).values[RK_SOURCE_PROCESS_NUMBER];
}

static int compare_intervals(const void *first, const void *second)
{
    const Interval *a = first, *b = second;
    return RK_COMPARE(a->process, b->process) ?: RK_COMPARE(a->end, b->end);
}

static GArray *load_intervals(const RkRecording *recording, const RkLog *log)
{
    GArray *all = g_array_new(false, false, sizeof(Interval));
    RK_EACH_ROW (RkIntervalRow, row, log, RK_TABLE_INTERVALS) {
        Interval interval = {process_of(recording, row->thread), row->is_last ? INT64_MAX : row->time, 1,
                             g_array_index(recording->texts, uint32_t, row->name)};
        g_array_append_val(all, interval);
    }
    g_array_sort(all, compare_intervals);
    Interval *intervals = (Interval *)all->data;
    for (size_t i = 1; i < all->len; i++)
        if (intervals[i].process == intervals[i - 1].process)
            intervals[i].number = intervals[i - 1].number + 1;
    return all;
}

void rk_marks_load(RkRecording *recording, const RkLog *log)
{
    recording->has_tags = has_feature(log, RK_TAGS_FEATURE);
    if (has_feature(log, RK_INTERVALS_FEATURE))
        recording->intervals = load_intervals(recording, log);
}

void rk_intervals_append(RkRecording *recording, int64_t thread, int64_t end, int64_t number, RkText name)
{
    if (!recording->intervals)
        recording->intervals = g_array_new(false, false, sizeof(Interval));
    g_array_append_vals(recording->intervals, &(Interval){process_of(recording, thread), end, number, name}, 1);
}

bool rk_recording_has_tag(const RkRecording *recording, const RkProperty *property)
{
    if (g_str_equal(property->name, "REGION_ID") && !recording->files[RK_PACKET_REGION].columns)
        return false;
    return recording->has_tags && g_strv_contains((const char *[]){RK_TAG_NAMES, NULL}, property->name);
}

bool rk_recording_has_interval(const RkRecording *recording, const RkProperty *property)
{
    return recording->intervals && rk_property_is_of_interval(property);
}

// An interval with the times that it holds: those after `start`, up to its end.
typedef struct {
    Interval interval;
    int64_t start;
} Found;

// After a process's last snapshot so far comes an interval that is still open.
static Found find_interval(const GArray *all, int64_t process, int64_t time)
{
    const Interval *intervals = (const Interval *)all->data, wanted = {process, time, 0, 0};
    size_t low = RK_PARTITION_POINT(i, all->len, compare_intervals(&intervals[i], &wanted) < 0);
    const Interval *before = low > 0 && intervals[low - 1].process == process ? &intervals[low - 1] : NULL;
    Interval open = {process, INT64_MAX, before ? before->number + 1 : 1, 0};
    return (Found){low < all->len && intervals[low].process == process ? intervals[low] : open,
                   before ? before->end : INT64_MIN};
}

void rk_intervals_derive(const RkRecording *recording, const RkProperty *property, const int64_t *threads,
                         const int64_t *times, int64_t *values, size_t rows)
{
    Found found = {.interval.process = -1};
    for (size_t i = 0; i < rows; i++) {
        int64_t process = process_of(recording, threads[i]);
        if (process != found.interval.process || times[i] <= found.start || times[i] > found.interval.end)
            found = find_interval(recording->intervals, process, times[i]);
        values[i] = property->kind == RK_VALUE_TEXT ? found.interval.name : found.interval.number;
    }
}

int64_t rk_intervals_start(const RkRecording *recording, int64_t thread, int64_t time)
{
    return find_interval(recording->intervals, process_of(recording, thread), time).start;
}
