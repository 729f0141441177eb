// What the tests of symbols share: binaries built on the spot, and what other tools say about them.
#pragma once

#include "support/programs.h"
#include "symbols/binary.h"

#include <inttypes.h>

void add_name_tests(Suite *suite);
void add_inline_tests(Suite *suite);
void add_plt_tests(Suite *suite);
void add_debug_file_tests(Suite *suite);
void add_damage_tests(Suite *suite);
void add_demangle_tests(Suite *suite);
void add_shortcut_tests(Suite *suite);

// Whether all of these space-separated commands are installed. If not, the test is marked as skipped.
bool have_tools(const char *tools);

// Runs a command line that must succeed.
#define shell(...) g_free(test_output(__VA_ARGS__))

// The lines that a command prints. The caller frees them.
#define shell_lines(...) split_lines(test_output(__VA_ARGS__))
char **split_lines(char *owned_text);

// `debug_dir` may be NULL.
RkBinary *open_binary(const char *path, const char *debug_dir);

// The path of the C library that this program runs with.
const char *libc_path(void);

typedef struct {
    uint64_t start;
    uint64_t size;
} Extent;

// According to nm: the first symbol whose whole name matches an extended regular expression. It must exist.
Extent nm_symbol(const char *path, const char *pattern);

// According to readelf.
Extent section_extent(const char *path, const char *name);

// The caller frees the array of RkSourceFrame.
GArray *resolve(RkBinary *binary, uint64_t address);
#define frame_at(frames, i) (&g_array_index(frames, RkSourceFrame, i))

// The first frame at an address.
RkSourceFrame holder(RkBinary *binary, uint64_t address);

// Every distinct chain in .text, one a line, as "outer > inner" in short demangled names. The caller frees it.
char *all_chains(const char *path, RkBinary *binary);
