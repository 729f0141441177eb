// Loads plug_in.c in the way that its first argument names, and calls the function that the second does.
#include "support/measure.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

const char *whose(void)
{
    return "host";
}

FRAME static void *give(void)
{
    void *volatile block = malloc(5555);
    return block;
}

static void *load_from_memory(const char *folder)
{
    char path[64];
    int copy = memfd_create("plug-in", 0);
    require(sendfile(copy, open("lib/plug-in.so", O_RDONLY), NULL, 1 << 24) > 0);
    snprintf(path, sizeof path, "%s/%d", folder, copy);
    void *plug_in = dlopen(path, RTLD_NOW);
    close(copy);
    return plug_in;
}

// A bare name is found only through this program's DT_RUNPATH.
static void *load(const char *how)
{
    if (how[0] == '/')
        return load_from_memory(how);
    if (strcmp(how, "namespace") == 0)
        return dlmopen(LM_ID_NEWLM, "plug-in.so", RTLD_NOW);
    void *plug_in =
        dlopen("plug-in.so", (strstr(how, "lazy") ? RTLD_LAZY : RTLD_NOW) | (strstr(how, "deep") ? RTLD_DEEPBIND : 0));
    if (strcmp(how, "unlinked") == 0)
        require(unlink("lib/plug-in.so") == 0);
    return plug_in;
}

int main(int count, char **arguments)
{
    require(count == 3);
    void *plug_in = load(arguments[1]);
    require(plug_in);
    ((void *(*)(void *))dlsym(plug_in, arguments[2]))(strcmp(arguments[1], "namespace") == 0 ? NULL : give());
    dlclose(plug_in);
    if (strcmp(arguments[2], "trace_all") == 0)
        expect_within("give", "i.heapleakbytes", 0, 0);
    return 0;
}
