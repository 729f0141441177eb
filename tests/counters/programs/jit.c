// Runs two generated functions, one inside the other, and names them in a map: before they run, as it ends, or not at
// all but through a link.
#include "support/measure.h"

#include <string.h>
#include <sys/mman.h>

// Each is `push %rbp; mov %rsp, %rbp; call; pop %rbp; ret`. The first calls the second, and that calls its argument.
static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xe8, 2,    0,    0,    0,   0x5d,
                                     0xc3, 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};

static double spent;

FRAME static void callback(void)
{
    spent = spin(0.15);
}

static void write_map(const char *path, const char *start)
{
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 13 replaced\nnonsense\n%lx b outer\r\n0x%lx 0x8 inner", (long)start, (long)start,
            (long)start + 11);
    fputs("\n", map);
    fclose(map);
}

int main(int count, char **arguments)
{
    char path[64], *start = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(count == 2 && start != MAP_FAILED);
    memcpy(start, code, sizeof code);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    dprintf(creat("map-path", 0600), "%s", path);
    if (strcmp(arguments[1], "early") == 0)
        write_map(path, start);
    ((void (*)(void (*)(void)))start)(callback);
    bool is_link = strcmp(arguments[1], "link") == 0;
    if (strcmp(arguments[1], "early") != 0)
        write_map(is_link ? "map" : path, start);
    require(!is_link || symlink(realpath("map", NULL), path) == 0);
    expect(is_link ? "<Unknown>" : "inner", "i.totalcpu", spent);
    if (!is_link)
        expect("outer", "i.totalcpu", spent);
    expect("main", "i.totalcpu", spent);
    return 0;
}
