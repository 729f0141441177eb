// What groups of packets are called in a report.
#pragma once

#include "metrics/packets/group_keys.h"
#include "report/compare/row_set.h"
#include "report/session/index_objects.h"

// A group's RkRowId is a bit for each key that is undefined, the first key's lowest, and then the keys' values.
enum { RK_MAX_GROUP_KEYS = 3 };

typedef struct RkGroupNames RkGroupNames;

// `keys` is of RkKey. Borrows everything.
RkGroupNames *rk_group_names_new(const RkSession *session, const RkIndexObject *object, const GPtrArray *keys);
void rk_group_names_free(RkGroupNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkGroupNames, rk_group_names_free)

// `first_detail` is the text that the object may name its rows by. The result is valid until the next call.
const char *rk_group_name(RkGroupNames *names, const RkRowId *id, const char *first_detail);

// Key by key: numbers by value, texts by their letters, and what is undefined last.
int rk_group_names_compare(RkGroupNames *names, const RkRowId *a, const RkRowId *b);
