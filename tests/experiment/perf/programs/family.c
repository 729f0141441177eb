// Works in a thread, in a child and in its own main thread. With an argument it sleeps, or runs code that it has made.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 200, TURNS = 4000000 };

static volatile long sink;

static void work_spin(long turns)
{
    while (turns-- > 0)
        sink += turns;
}

static void work_touch(void)
{
    char *pages = mmap((void *)0x50000000, (size_t)PAGES * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < PAGES; i++)
        pages[i * PAGE] = 1;
}

static void work_recurse(int depth)
{
    work_spin(TURNS / 4);
    if (depth > 0)
        work_recurse(depth - 1);
}

static void *work_thread(void *unused)
{
    work_spin(TURNS);
    return unused;
}

static void work_sleep(void)
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    usleep(100000);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%f\n", end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9);
}

// The loop is x86-64's `dec %rdi; jnz; ret`.
static void work_generate(void)
{
    static const unsigned char loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
    void *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof loop);
    printf("/tmp/perf-%d.map %lx %zx JS:hot loop\n", getpid(), (unsigned long)code, sizeof loop);
    ((void (*)(long))code)(20L * TURNS);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        (strcmp(argv[1], "sleep") == 0 ? work_sleep : work_generate)();
        return 0;
    }
    if (fork() == 0) {
        work_recurse(4);
        return 0;
    }
    pthread_t thread;
    pthread_create(&thread, NULL, work_thread, NULL);
    work_touch();
    work_spin(TURNS);
    pthread_join(thread, NULL);
    return wait(NULL) < 0;
}
