// Other profilers' files.
#include "fuzz/fuzz.h"

#include <unistd.h>

#define FOLDER "gprofng.er"
#define NEXT_FILE "\n@@@"

// Reports take many times as long as importing.
#define REPORTED_SHARE 0.1

void fuzz_file(FuzzInput input)
{
    write_file("input", input.data, input.size);
    report_on("input", input, REPORTED_SHARE);
}

// The input is the files of a folder in this order, with NEXT_FILE between them. A descendant has the same.
void fuzz_gprofng(FuzzInput input)
{
    static const char *const names[] = {"log.xml",   "map.xml", "data.frameinfo", "overview",  "profile",
                                        "heaptrace", "iotrace", "synctrace",      "hwcounters"};
    const uint8_t *at = input.data, *end = at + input.size;
    empty_folder(FOLDER "/_f1.er");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const uint8_t *next = memmem(at, end - at, NEXT_FILE, strlen(NEXT_FILE)) ?: end;
        g_autofree char *path = g_build_filename(FOLDER, names[i], NULL);
        g_autofree char *descendants = g_build_filename(FOLDER, "_f1.er", names[i], NULL);
        write_file(path, at, next - at);
        if (link(path, descendants) != 0)
            g_error("cannot make %s", descendants);
        at = next == end ? end : next + strlen(NEXT_FILE);
    }
    report_on(FOLDER, input, REPORTED_SHARE);
}
