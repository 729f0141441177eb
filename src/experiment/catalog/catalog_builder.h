// How readers and importers fill a catalog. Each function returns the number of an equal entry if there is one.
#pragma once

#include "experiment/catalog/catalog.h"
#include "symbols/binary.h"

RkCatalog *rk_catalog_new(void);
void rk_catalog_free(RkCatalog *catalog);

RkText rk_catalog_add_text(RkCatalog *catalog, const char *text);

// `version` tells apart the files that have had this path.
uint32_t rk_catalog_add_object(RkCatalog *catalog, const char *path, const char *build_id, const char *version);

// What `rk_catalog_add_object` has returned, call by call.
const uint32_t *rk_catalog_mentions(const RkCatalog *catalog, size_t *count);

// A new site has no frames, and must get some before the catalog is read.
uint32_t rk_catalog_add_site(RkCatalog *catalog, uint32_t object, uint64_t address);

// Gives a site its next frame, outermost first. One site's frames are added in a row.
// A frame without a symbol gets a made-up name.
void rk_catalog_add_frame(RkCatalog *catalog, uint32_t site, const RkSourceFrame *frame);

// Lets a site be given other frames. Sealing then drops the functions that no site has, and renumbers the rest.
void rk_catalog_clear_frames(RkCatalog *catalog, uint32_t site);

// A site that is only a function's name.
uint32_t rk_catalog_add_named_site(RkCatalog *catalog, const char *name);

// A site whose frames, outermost first, a recording states. Other frames at the same address make another site.
uint32_t rk_catalog_add_described_site(RkCatalog *catalog, uint32_t object, uint64_t address,
                                       const RkSourceFrame *frames, size_t count);

uint32_t rk_catalog_add_stack(RkCatalog *catalog, uint32_t parent, uint32_t site);

// Frees what only adding needs. Nothing may be added afterwards, except texts.
void rk_catalog_seal(RkCatalog *catalog);

// A sealed catalog with the texts, sites and stacks of the sealed `base`, which it borrows. It refers to the arrays.
RkCatalog *rk_catalog_derive(const RkCatalog *base, GArray *functions, GArray *frames, GArray *objects);
