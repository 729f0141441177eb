// Allocates over the stale return addresses of a call through a library, which is being unloaded.
#include "support/measure.h"

#include <dlfcn.h>
#include <sys/mman.h>

enum { LARGEST_ROOM = 1024 };

static void *leaf_frame;

FRAME static void leaf(void)
{
    leaf_frame = __builtin_frame_address(0);
    void *volatile block = malloc(1);
    free(block);
}

// The room is never written, so that it keeps what earlier frames left there.
FRAME static void over_room(int size)
{
    char room[size];
    __asm__ volatile("" : : "r"(room));
    leaf();
}

FRAME static void called_back(void)
{
    over_room(256);
}

FRAME static void through_library(void *library)
{
    char room[128];
    __asm__ volatile("" : : "r"(room));
    ((void (*)(void (*)(void)))dlsym(library, "enter"))(called_back);
}

int main(void)
{
    void *library = dlopen("./plugin.so", RTLD_NOW);
    Dl_info loaded;
    mprotect(NULL, 0, PROT_NONE); // binding it later would overwrite the stack
    require(library && dladdr(dlsym(library, "enter"), &loaded));
    through_library(library);
    int room = 0;
    for (void *wanted = leaf_frame; room == 0 || leaf_frame != wanted; over_room(room += 16))
        require(room < LARGEST_ROOM);

    through_library(library);
    // While another thread is in dlclose, a library is unmapped but still listed.
    require(mprotect(loaded.dli_fbase, 1, PROT_NONE) == 0);
    over_room(room);
    require(mprotect(loaded.dli_fbase, 1, PROT_READ) == 0);
    expect_within("called_back", "i.heapalloccnt", 2, 0);
    return 0;
}
