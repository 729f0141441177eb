// Takes a known number of page faults in threads, children and each kind of memory.
#include "support/await.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { PAGE = 4096 };

static _Alignas(PAGE) char table[300 * PAGE];
volatile long watched;

static inline __attribute__((always_inline)) void write_pages(volatile char *start, size_t pages)
{
    for (size_t i = 0; i < pages; i++)
        start[i * PAGE] = 1;
}

FRAME static void touch(size_t pages)
{
    write_pages(mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), pages);
}

#define TOUCHES(name, pages)                \
    FRAME static void *name(void *argument) \
    {                                       \
        touch(pages);                       \
        return argument;                    \
    }
TOUCHES(in_main, 2000)
TOUCHES(in_thread, 1000)
TOUCHES(in_child, 1500)
TOUCHES(after_exec, 500)
TOUCHES(while_paused, 3000)

// The stack is deeper than any copy that the kernel makes, and stays as it is until the test makes "seen".
FRAME static void descend(int depth)
{
    volatile char room[1024];
    room[0] = 0;
    if (depth > 0) {
        descend(depth - 1);
    } else {
        touch(400);
        AWAIT(exists("seen"));
    }
    room[1] = room[0];
}

FRAME static void from_afar(void)
{
    descend(200);
}

FRAME static char *make_rows(void)
{
    return malloc((size_t)500 * PAGE);
}

FRAME static void *use_stack(void *argument)
{
    char room[200 * PAGE];
    write_pages(room, 200);
    return argument;
}

static void run_thread(void *(*start)(void *))
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, start, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void touch_data(void)
{
    write_pages(table, 300);
    write_pages(make_rows(), 500);
    use_stack(NULL);
    run_thread(use_stack);
    touch(700);
    int fd = open("mapped", O_RDWR | O_CREAT, 0600);
    require(ftruncate(fd, (off_t)100 * PAGE) == 0);
    write_pages(mmap(NULL, (size_t)100 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0), 100);
}

// Here the allocator touches each page first.
FRAME static void make_nodes(void)
{
    for (int i = 0; i < 400 * PAGE / 64; i++)
        require(malloc(56) != NULL);
}

FRAME static void write_watched(void)
{
    for (int i = 0; i < 300; i++)
        watched = i;
}

FRAME static void nap(void)
{
    for (int i = 0; i < 100; i++)
        usleep(100);
}

static long switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

static double faults_of(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (double)(usage.ru_minflt + usage.ru_majflt);
}

static void family(char *program)
{
    double before_main = faults_of(RUSAGE_SELF);
    in_main(NULL);
    run_thread(in_thread);
    if (fork() == 0) {
        in_child(NULL);
        usleep(30000); // or it would be one process with the program that it runs
        execl(program, program, "exec", NULL);
    }
    wait(NULL);
    expect_within("in_main", "i.page_faults", 2000, 20);
    expect_within("in_thread", "i.page_faults", 1000, 20);
    expect_within("in_child", "i.page_faults", 1500, 20);
    expect_within("after_exec", "i.page_faults", 500, 20);
    // Those before `main` are partly from before the exec, and so `collect`'s own.
    double since_main = faults_of(RUSAGE_SELF) - before_main + faults_of(RUSAGE_CHILDREN);
    expect_within("<Total>", "i.page_faults", since_main + before_main / 2, before_main / 2);
}

int main(int count, char **arguments)
{
    const char *mode = count > 1 ? arguments[1] : "";
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    if (strcmp(mode, "exec") == 0) {
        after_exec(NULL);
    } else if (strcmp(mode, "data") == 0) {
        touch_data();
        make_nodes();
    } else if (strcmp(mode, "deep") == 0) {
        from_afar();
        expect_within("from_afar", "i.page_faults", 430, 50);
    } else if (strcmp(mode, "watch") == 0) {
        write_watched();
    } else if (strcmp(mode, "nap") == 0) {
        long before = switches();
        nap();
        expect_within("nap", "i.context_switches", (double)(switches() - before), 2);
    } else if (strcmp(mode, "pause") == 0) {
        while_paused(NULL);
        raise(SIGUSR1);
        in_main(NULL);
        raise(SIGUSR1);
        while_paused(NULL);
        expect_within("while_paused", "i.page_faults", 0, 0);
        expect_within("<Total>", "i.page_faults", 2000, 40);
    } else {
        family(arguments[0]);
    }
    return 0;
}
