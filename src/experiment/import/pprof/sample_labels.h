// The labels of a profile's samples, as columns.
#pragma once

#include "experiment/import/pprof/reader.h"

enum { RK_PPROF_LABEL_LIMIT = 64 };

typedef struct {
    const char *key;
    RkValueKind kind;
} RkPprofLabel;

typedef struct {
    RkCatalog *catalog;
    const RkPprofReader *reader;
    GHashTable *by_key;
    RkPprofLabel all[RK_PPROF_LABEL_LIMIT];
    const char *columns[RK_PPROF_LABEL_LIMIT];
    size_t count;
    bool has_more;
} RkPprofLabels;

// Finds the labels in all samples, and makes each a property.
RkPprofLabels *rk_pprof_labels_new(RkDataset *dataset, RkPprofReader *reader, GError **error);
void rk_pprof_labels_free(RkPprofLabels *labels);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkPprofLabels, rk_pprof_labels_free)

// A label that the sample lacks is "" or 0.
void rk_pprof_labels_read(const RkPprofLabels *labels, const RkPprof__Sample *sample, int64_t *values);
