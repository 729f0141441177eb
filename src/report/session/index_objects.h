// Named groupings, which gprofng calls index objects: the built-in ones, and those of `indxobj_define`.
#pragma once

#include "report/session/session.h"

enum { RK_MAX_DETAILS = 5 };

// How a row is named.
typedef enum {
    RK_NAME_BY_VALUES,
    RK_NAME_AS_GPROFNG, // the object's name, and a number in hexadecimal and decimal
    RK_NAME_BY_PREFIX,
    RK_NAME_BY_ADDRESS, // the values, with numbers in hexadecimal
    RK_NAME_SIZE_CLASS,
    RK_NAME_TIME_CLASS,
    RK_NAME_BY_DETAIL, // the first, which is a text
    RK_NAME_COMMAND,   // likewise, and a command line. The last is a title, and the rows are processes
} RkRowNaming;

// Something to show beside a row, which does not tell it from others.
typedef struct {
    const char *property;
    const char *key; // NULL for no column
    const char *heading;
} RkDetail;

typedef struct {
    const char *name;
    const char *subject; // starts the caption: "Threads"
    const char *expression;
    RkRowNaming naming;
    const char *prefix;
    RkDetail details[RK_MAX_DETAILS];
    const char *metrics[2]; // that join the default columns, if they were recorded
    bool is_data;           // its rows are data objects
} RkIndexObject;

// The array borrows the objects: the built-in ones, and then the user's.
GPtrArray *rk_index_objects(const RkSession *session);

// In any letter case; or NULL.
const RkIndexObject *rk_index_object_find(const RkSession *session, const char *name);

// `is_command` says that a command has this name, which is then refused.
bool rk_index_object_define(RkSession *session, const char *name, const char *expression, bool is_command,
                            GError **error);

// Class N holds the values above bound N - 1, up to bound N. The last class has no bound.
typedef struct {
    RkCellKind kind; // bytes, or seconds that are counted in nanoseconds
    int64_t first_bound;
    int64_t factor;
    int bound_count;
    bool has_zero; // as a bound before the first
} RkClassScale;

extern const RkClassScale rk_size_classes, rk_time_classes; // of RK_NAME_SIZE_CLASS and RK_NAME_TIME_CLASS

int64_t rk_class_bound(const RkClassScale *scale, int64_t class);
char *rk_class_expression(const RkClassScale *scale, const char *measure);
char *rk_class_name(const RkClassScale *scale, int64_t class);
