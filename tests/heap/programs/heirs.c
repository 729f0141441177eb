// Becomes a daemon in the way that its argument names, and then frees some of what it has inherited.
#include "blocks.h"

#include <sys/mman.h>

enum { SIZE = 1 << 20 };

FRAME static void *freed(void)
{
    return last = malloc(SIZE);
}

FRAME static void *resized(void)
{
    return last = malloc(SIZE);
}

FRAME static void *forgotten(void)
{
    return last = malloc(SIZE);
}

FRAME static void *unmapped(void)
{
    return last = mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(int count, char **arguments)
{
    require(count == 2);
    void *block = freed(), *growing = resized(), *pages = unmapped();
    forgotten();
    int ready[2], parent_lives[2];
    require(pipe(ready) == 0 && pipe(parent_lives) == 0);
    bool is_awaited = strcmp(arguments[1], "awaited") == 0, lingers = strcmp(arguments[1], "lingers") == 0;
    if (strcmp(arguments[1], "daemon") == 0) {
        require(daemon(true, true) == 0);
    } else if (strcmp(arguments[1], "twice") == 0) {
        for (int i = 0; i < 2; i++)
            if (fork() != 0)
                _exit(0);
    } else if (fork() != 0) {
        exit(is_awaited ? wait(NULL) < 0 : read(ready[0], &count, 1) != 1);
    }
    free(block);
    if (lingers) {
        close(parent_lives[1]);
        require(write(ready[1], "", 1) == 1 && read(parent_lives[0], &count, 1) == 0);
    }
    free(last = realloc(growing, (size_t)2 * SIZE));
    munmap(pages, SIZE);
    expect_heap("freed", 1, SIZE, is_awaited * SIZE);
    expect_heap("resized", 1, SIZE, is_awaited * SIZE);
    expect_heap("forgotten", 1, SIZE, SIZE);
    expect_within("unmapped", "i.mapped", is_awaited * SIZE, 0);
    return 0;
}
