// The settings that leave frames out of reports: -skip, -plumbing, -viewmode and the -object_ family.
#pragma once

#include "metrics/stacks/visibility.h"
#include "report/base/plumbing.h"
#include "report/base/view_mode.h"

typedef enum { RK_PLUMBING_AUTO, RK_PLUMBING_ON, RK_PLUMBING_OFF } RkPlumbingChoice;

typedef struct {
    RkPlumbingChoice plumbing;
    RkViewMode view_mode;

    // The rest is private.
    GArray *skips;
    GArray *object_rules; // the last that matches wins
    RkPlumbingLevel suggested;

    // As last applied.
    bool *skipped;
    RkObjectMode *modes;
    bool has_skipped_plumbing;
    bool has_skipped_by_mode;
} RkHiding;

RkHiding *rk_hiding_new(void);
void rk_hiding_free(RkHiding *hiding);

// What `is_default` is of an rc file: it serves every experiment, so it need not match in this one.
// An empty pattern forgets the others.
bool rk_hiding_skip(RkHiding *hiding, const char *pattern, bool is_default, GError **error);

// `names` are joined by commas. Each is "all", or an object's path, its name, or its name up to ".so".
void rk_hiding_set_objects(RkHiding *hiding, const char *names, RkObjectMode mode, bool is_default);
void rk_hiding_restore_objects(RkHiding *hiding);

// How much plumbing the report that is being made would leave out, unless the user has chosen. Undo it afterwards.
void rk_hiding_suggest(RkHiding *hiding, RkPlumbingLevel level);

// The settings as they apply to a catalog; valid until the next call. Adds to `warnings` those that match nothing.
RkVisibility rk_hiding_apply(RkHiding *hiding, const RkCatalog *catalog, GPtrArray *warnings);

// A caption that says what was last applied, or NULL if that was nothing. The caller frees it.
char *rk_hiding_caption(const RkHiding *hiding, const RkCatalog *catalog);
