// Hash tables that give equal keys equal numbers.
#pragma once

#include <glib.h>
#include <stdint.h>

// Keyed by two 32-bit numbers. Every frame of every stack comes here, so it is no GHashTable, which costs several times
// as much.
typedef struct RkPairs RkPairs;

RkPairs *rk_pairs_new(void);
void rk_pairs_free(RkPairs *pairs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkPairs, rk_pairs_free)

// Returns the number that the pair has, or gives it `next`, which is less than UINT32_MAX, if it has none.
uint32_t rk_pairs_intern(RkPairs *pairs, uint32_t first, uint32_t second, uint32_t next);

// Keyed by two 32-bit numbers, which cost no allocation.
GHashTable *rk_narrow_pairs_new(void);

// Keyed by two 64-bit numbers.
GHashTable *rk_wide_pairs_new(void);

// Each returns the number that the key has, or gives it `next` if it has none.
uint32_t rk_intern_narrow_pair(GHashTable *table, uint32_t first, uint32_t second, uint32_t next);
uint32_t rk_intern_wide_pair(GHashTable *table, uint64_t first, uint64_t second, uint32_t next);

// Numbered texts. Number 0 is "", and stands for NULL too.
typedef struct RkTexts {
    const struct RkTexts *base; // whose texts keep their numbers here; or NULL
    GStringChunk *bytes;
    GPtrArray *by_number;
    GHashTable *numbers;
} RkTexts;

// Borrows `base`, which may be NULL.
void rk_texts_init(RkTexts *texts, const RkTexts *base);
void rk_texts_clear(RkTexts *texts);
uint32_t rk_texts_intern(RkTexts *texts, const char *text);
