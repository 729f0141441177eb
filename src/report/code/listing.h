// The instructions of a function or a source file, each with its text and its line.
#pragma once

#include "report/code/files.h"
#include "report/code/target.h"

typedef struct {
    uint32_t object;
    uint64_t address;
    uint8_t size;
    const char *section;  // the function that holds it, and its load object
    const char *function; // whose line it is
    const char *file;     // NULL if it has no line
    uint32_t line;
    const char *source; // the text of that line, or NULL
    const char *text;   // with the name of its target
    const char *bytes;  // in hexadecimal
} RkListedInstruction;

// Owns the texts, except for those of the source.
typedef struct {
    GArray *instructions; // by object and address
    GStringChunk *texts;
} RkCodeListing;

// Lists each stretch of code in which the target was recorded: all of it, or where the target is inlined, its part.
// Fails if none can be read, and warns of those that cannot.
RkCodeListing *rk_code_listing_new(RkSession *session, RkCodeFiles *files, const RkCodeTarget *target, GError **error);
void rk_code_listing_free(RkCodeListing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkCodeListing, rk_code_listing_free)

// Finds the number of the instruction that covers the address.
bool rk_code_listing_find(const RkCodeListing *listing, uint32_t object, uint64_t address, size_t *number);
