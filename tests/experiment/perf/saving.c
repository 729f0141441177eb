// The part of perf_file.h that needs a running test; the fuzzers use the rest.
#include "experiment/perf/perf_file.h"

#include <stdio.h>

void save(const char *path, const void *bytes, size_t size)
{
    remove(path); // some file systems flush a file that is overwritten
    ck_assert(g_file_set_contents_full(path, bytes, size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

RkDataset *open_perf_file(PerfFile *file)
{
    g_autoptr(GByteArray) bytes = file_form(file);
    save("perf.data", bytes->data, bytes->len);
    return open_dataset("perf.data");
}
