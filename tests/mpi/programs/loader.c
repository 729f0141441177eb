// Loads MPI as Python does: with a module, and outside the global scope.
#include <dlfcn.h>

int main(void)
{
    int (*run)(void) = dlsym(dlopen("./module.so", RTLD_NOW | RTLD_LOCAL), "run");
    return run();
}
