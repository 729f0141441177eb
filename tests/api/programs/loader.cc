// Loads the library itself, and calls it from a signal handler while threads call it too.
#include <csignal>
#include <cstdlib>
#include <dlfcn.h>
#include <reckon.h>
#include <sys/time.h>
#include <thread>

static decltype(&reckon_region_begin) begin;
static decltype(&reckon_region_end) end;

static void work(const char *name, size_t size)
{
    for (int i = 0; i < 20000; i++) {
        begin(name);
        void *volatile block = malloc(size);
        end();
        free(block);
    }
}

int main(int, char **arguments)
{
    void *library = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
    begin = (decltype(begin))dlvsym(library, "reckon_region_begin", "RECKON_1.0");
    end = (decltype(end))dlvsym(library, "reckon_region_end", "RECKON_1.0");
    signal(SIGALRM, [](int) {
        begin("handler");
        end();
    });
    itimerval often = {{0, 200}, {0, 200}}, never = {};
    setitimer(ITIMER_REAL, &often, nullptr);
    std::thread other(work, "other", 77);
    work("main", 99);
    other.join();
    setitimer(ITIMER_REAL, &never, nullptr);
    return dlclose(library);
}
