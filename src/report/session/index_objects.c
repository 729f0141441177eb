#include "report/session/index_objects.h"

#include "metrics/packets/group_keys.h"
#include "report/base/error.h"

#include <inttypes.h>
#include <string.h>

const RkClassScale rk_size_classes = {RK_CELL_BYTES, 1, 4, 21, .has_zero = true};
const RkClassScale rk_time_classes = {RK_CELL_SECONDS, 1000, 10, 12, .has_zero = true};

// The expressions of classes are filled in on first use.
static RkIndexObject built_in[] = {
    {"threads", "Threads", "EXPID_CMP, THRID", RK_NAME_BY_DETAIL,
     .details = {{.property = "THRNAME"}, {"PID", "pid", "PID"}, {"TID", "tid", "TID"}, {"THRID", "thread", "Thread"}}},
    {"processes", "Processes", "EXPID_CMP", RK_NAME_COMMAND,
     .details = {{.property = "CMDLINE"},
                 {"PID", "pid", "PID"},
                 {"PPID", "ppid", NULL},
                 {"PROCNAME", "program", NULL},
                 {"PROCTITLE", "title", NULL}},
     .metrics = {"walltime", "rsspeak"}},
    {"experiment_ids", "Processes of each experiment", "EXPGRID, EXPID", RK_NAME_BY_DETAIL,
     .details = {{.property = "PROCNAME"},
                 {"EXPGRID", "experiment", "Experiment"},
                 {"EXPID", "process", "Process"},
                 {"PID", "pid", "PID"}}},
    {"cpus", "CPUs", "CPUID", RK_NAME_BY_PREFIX, .prefix = "CPU"},
    {"seconds", "Seconds", "TSTAMP / 1s", RK_NAME_BY_PREFIX, .prefix = "Second of execution"},
    {"samples", "Intervals between snapshots", "SAMPLE_MAP", RK_NAME_BY_PREFIX, .prefix = "Sample"},
    {"datasize", "Sizes", .naming = RK_NAME_SIZE_CLASS},
    {"duration", "Durations", .naming = RK_NAME_TIME_CLASS},
};

int64_t rk_class_bound(const RkClassScale *scale, int64_t class)
{
    int64_t bound = class >= scale->has_zero ? scale->first_bound : 0;
    for (int64_t i = scale->has_zero; i < class; i++)
        bound *= scale->factor;
    return bound;
}

char *rk_class_expression(const RkClassScale *scale, const char *measure)
{
    GString *text = g_string_new(NULL);
    for (int i = 0; i < scale->bound_count; i++)
        g_string_append_printf(text, "%s(%s > %" PRId64 ")", i > 0 ? " + " : "", measure, rk_class_bound(scale, i));
    return g_string_free(text, FALSE);
}

char *rk_class_name(const RkClassScale *scale, int64_t class)
{
    static const char *const units[][4] = {{"ns", "us", "ms", "s"}, {"B", "KiB", "MiB", "GiB"}};
    bool is_size = scale->kind == RK_CELL_BYTES;
    int64_t bound = rk_class_bound(scale, MIN(class, scale->bound_count - 1)), step = is_size ? 1024 : 1000;
    size_t unit = 0;
    for (; bound >= step && unit + 1 < G_N_ELEMENTS(*units); unit++)
        bound /= step;
    const char *relation = class >= scale->bound_count ? "over " : bound > 0 ? "up to " : "";
    return g_strdup_printf("%s%" PRId64 " %s", relation, bound, units[is_size][unit]);
}

GPtrArray *rk_index_objects(const RkSession *session)
{
    GPtrArray *objects = g_ptr_array_new();
    for (RkIndexObject *object = built_in; object < built_in + G_N_ELEMENTS(built_in); object++) {
        if (!object->expression)
            object->expression = object->naming == RK_NAME_SIZE_CLASS
                                     ? rk_class_expression(&rk_size_classes, "IOHEAPBYTES")
                                     : rk_class_expression(&rk_time_classes, "TSTAMP_HI - TSTAMP_LO");
        g_ptr_array_add(objects, object);
    }
    g_ptr_array_extend(objects, session->index_objects, NULL, NULL);
    return objects;
}

const RkIndexObject *rk_index_object_find(const RkSession *session, const char *name)
{
    g_autoptr(GPtrArray) objects = rk_index_objects(session);
    RK_EACH_POINTER (const RkIndexObject, object, objects)
        if (g_ascii_strcasecmp(object->name, name) == 0)
            return object;
    return NULL;
}

bool rk_index_object_define(RkSession *session, const char *name, const char *expression, bool is_command,
                            GError **error)
{
    if (!g_ascii_isalpha(name[0]) || name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")])
        return rk_refuse(error, "an index object's name is a letter, then letters, digits and _; not '%s'", name);
    if (is_command)
        return rk_refuse(error, "%s is a command, so an index object cannot have that name", name);
    if (!rk_keys_check(name, expression, error))
        return false;
    g_ptr_array_remove(session->index_objects, rk_unconst(rk_index_object_find(session, name)));
    RkIndexObject object = {g_intern_string(name), g_intern_string(name), g_intern_string(expression),
                            .naming = RK_NAME_AS_GPROFNG};
    g_ptr_array_add(session->index_objects, g_memdup2(&object, sizeof object));
    return true;
}
