// Runs two generated functions, one inside the other, and names them in a map: before they run, as it ends, or not at
// all but through a link. Or it names them in a jitdump, which may end in a damaged record.
#include "support/measure.h"

#include <stdint.h>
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

static void write_record(int dump, uint32_t kind, const uint64_t *fields, size_t count, const char *name)
{
    uint32_t header[6] = {kind, sizeof header + count * sizeof *fields + (name ? strlen(name) + 1 : 0)};
    require(write(dump, header, sizeof header) > 0 && write(dump, fields, count * sizeof *fields) > 0);
    require(!name || write(dump, name, strlen(name) + 1) > 0);
}

static int open_dump(void)
{
    char path[64];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    int dump = open(path, O_RDWR | O_CREAT, 0600);
    uint32_t header[10] = {0x4a695444, 1, sizeof header, 62, 0, getpid()};
    require(write(dump, header, sizeof header) > 0);
    require(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) != MAP_FAILED);
    return dump;
}

// `inner` was compiled elsewhere, and is told of only after it has run.
static void run_with_dump(uint64_t start, bool is_damaged)
{
    enum { LOAD, MOVE, DEBUG_INFO };
    int dump = open_dump();
    write_record(dump, DEBUG_INFO, (uint64_t[]){0}, 1, NULL);
    write_record(dump, LOAD, (uint64_t[]){start, start, 11, 0}, 4, "outer");
    write_record(dump, LOAD, (uint64_t[]){start + 64, start + 64, 8, 1}, 4, "inner");
    ((void (*)(void (*)(void)))start)(callback);
    write_record(dump, MOVE, (uint64_t[]){start + 11, start + 64, start + 11, 8, 1}, 5, NULL);
    if (is_damaged)
        write_record(dump, LOAD, (uint64_t[]){0}, 1, NULL);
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
    if (strstr(arguments[1], "dump"))
        run_with_dump((uint64_t)start, strstr(arguments[1], "damaged"));
    else
        ((void (*)(void (*)(void)))start)(callback);
    bool is_link = strcmp(arguments[1], "link") == 0;
    if (is_link || strcmp(arguments[1], "late") == 0)
        write_map(is_link ? "map" : path, start);
    require(!is_link || symlink(realpath("map", NULL), path) == 0);
    expect(is_link ? "<Unknown>" : "inner", "i.totalcpu", spent);
    if (!is_link)
        expect("outer", "i.totalcpu", spent);
    expect("main", "i.totalcpu", spent);
    return 0;
}
