// Loads the library that it is given, runs a script in it and unloads it, as a host of plug-ins might.
#include <dlfcn.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
    void *library = count == 3 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!library)
        return 1;
    ((void (*)(void))dlsym(library, "Py_Initialize"))();
    int status = ((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(arguments[2]);
    ((void (*)(void))dlsym(library, "Py_Finalize"))();
    dlclose(library);
    void *volatile block = malloc(1);
    free(block);
    return status;
}
