// fuzz --harness=NAME [--all-reports] LIBFUZZER-ARGUMENTS
// fuzz --seeds
// fuzz --tables RECORDING
#include "fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    void (*run)(FuzzInput input);
    size_t (*mutate)(uint8_t *data, size_t size, size_t room, GRand *random);
} Harness;

// The importers of single files differ only in their seeds.
static const Harness harnesses[] = {
    {"expression", fuzz_expression, mutate_decimal},
    {"rc", fuzz_rc, mutate_decimal},
    {"script", fuzz_script, mutate_decimal},
    {"chunk", fuzz_chunk, mutate_word},
    {"tables", fuzz_tables, mutate_decimal},
    {"perf", fuzz_file, mutate_word},
    {"hiperf", fuzz_file, mutate_word},
    {"gprofng", fuzz_gprofng, mutate_word},
    {"pprof", fuzz_file, mutate_word},
    {"folded", fuzz_file, mutate_decimal},
    {"simpleperf", fuzz_file, mutate_word},
    {"perf_script", fuzz_file, mutate_decimal},
    {"speedscope", fuzz_file, mutate_decimal},
    {"cpuprofile", fuzz_file, mutate_decimal},
    {"unwind", fuzz_unwind, mutate_word},
    {"go_table", fuzz_go_table, mutate_word},
    {"line_table", fuzz_line_table, mutate_word},
};

static const Harness *harness;

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

char *input_text(FuzzInput input)
{
    return g_strndup((const char *)input.data, input.size);
}

void write_file(const char *path, const void *data, size_t size)
{
    remove(path); // some file systems flush a file that is overwritten
    if (!g_file_set_contents_full(path, size ? data : "", size, G_FILE_SET_CONTENTS_NONE, 0600, NULL))
        g_error("cannot write %s", path);
}

void empty_folder(const char *path)
{
    g_mkdir_with_parents(path, 0700);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        remove(file);
    }
}

static const Harness *harness_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(harnesses); i++)
        if (g_str_equal(harnesses[i].name, name))
            return &harnesses[i];
    return NULL;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    const char *mode = *argc > 1 ? (*argv)[1] : "";
    if (g_str_equal(mode, "--seeds")) {
        write_seeds();
        exit(EXIT_SUCCESS);
    }
    if (g_str_equal(mode, "--tables") && *argc == 3) {
        g_autofree char *text = tables_text((*argv)[2]);
        exit(fputs(text, stdout) < 0);
    }
    if (!g_str_has_prefix(mode, "--harness=") || !(harness = harness_named(strchr(mode, '=') + 1))) {
        fputs("The first argument must be --harness=NAME; see docs/development.md.\n", stderr);
        exit(2);
    }
    wants_all_reports = g_strv_contains((const char *const *)*argv, "--all-reports");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    harness->run((FuzzInput){data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    return size > 0 && g_rand_boolean(random) ? harness->mutate(data, size, room, random)
                                              : LLVMFuzzerMutate(data, size, room);
}
