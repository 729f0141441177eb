// The harnesses for libFuzzer. They are one program, which works in the current folder; see docs/development.md.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// An undamaged one, which seed.sh provides.
#define FUZZ_EXPERIMENT "seed.er"

typedef struct {
    const uint8_t *data;
    size_t size;
} FuzzInput;

void fuzz_expression(FuzzInput input);
void fuzz_rc(FuzzInput input);
void fuzz_script(FuzzInput input);
void fuzz_chunk(FuzzInput input);
void fuzz_tables(FuzzInput input);
void fuzz_file(FuzzInput input);
void fuzz_gprofng(FuzzInput input);
void fuzz_unwind(FuzzInput input);
void fuzz_go_table(FuzzInput input);
void fuzz_line_table(FuzzInput input);

// Each changes one number to one that is likely to be an edge, and returns the new size.
size_t mutate_decimal(uint8_t *data, size_t size, size_t room, GRand *random);
size_t mutate_word(uint8_t *data, size_t size, size_t room, GRand *random);

// Writes those seeds that no command makes, into a folder for each harness.
void write_seeds(void);

// A recording's folder as the text that `fuzz_tables` takes. The caller frees it.
char *tables_text(const char *recording);

// Opens `path`. For that share of inputs it prints a few reports, which depend on `input`; or else, if
// `wants_all_reports`, all for each.
void report_on(const char *path, FuzzInput input, double share);
extern bool wants_all_reports;

// The input up to its first zero byte. The caller frees it.
char *input_text(FuzzInput input);

void write_file(const char *path, const void *data, size_t size);

// Makes the folder if need be, and removes the files in it.
void empty_folder(const char *path);
