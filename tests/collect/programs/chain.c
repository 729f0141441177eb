// With LINK it is one library of a chain; without, the program that loads them and calls through them all.
#include "support/measure.h"

#include <dlfcn.h>

typedef void Link(void **rest);

#ifdef LINK
FRAME void link_of_chain(void **rest)
{
    ((Link *)*rest)(rest + 1);
}
#else
enum { LINKS = 100 };

FRAME static void innermost(void **rest)
{
    *(void *volatile *)rest = malloc(1000);
    spin(0.1);
    usleep(200000);
}

FRAME static void outermost(void **links)
{
    ((Link *)*links)(links + 1);
}

int main(void)
{
    void *links[LINKS + 2] = {[LINKS] = innermost};
    for (int i = 0; i < LINKS; i++) {
        char path[32];
        snprintf(path, sizeof path, "./%d.so", i);
        links[i] = dlsym(dlopen(path, RTLD_NOW), "link_of_chain");
    }
    Account spent = ACCOUNT_OF(outermost(links));
    expect("outermost", "i.totalcpu", spent.user + spent.system);
    expect("outermost", "i.total", spent.total);
    expect_within("outermost", "i.heapleakbytes", 1000, 0);
    return 0;
}
#endif
