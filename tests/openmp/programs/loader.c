// Runs `main` of each library, which it loads as Python does: unseen by the others, unless a + precedes its name.
#include <dlfcn.h>

int main(int count, char **names)
{
    int (*mains[count])(void);
    for (int i = 1; i < count; i++) {
        int is_global = names[i][0] == '+';
        void *library = dlopen(names[i] + is_global, RTLD_NOW | (is_global ? RTLD_GLOBAL : RTLD_LOCAL));
        if (!library)
            return 1;
        mains[i] = (int (*)(void))dlsym(library, "main");
    }
    for (int i = 1; i < count; i++)
        mains[i]();
    return 0;
}
