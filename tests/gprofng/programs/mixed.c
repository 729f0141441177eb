// Computes, allocates, waits for a lock and reads a file, in two threads and a child. With an argument it also
// reallocs.
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, used))

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static void *_Atomic slots[64];
static void *volatile kept;

KEEP static void burn(int depth)
{
    if (depth > 0)
        burn(depth - 1);
    for (clock_t start = clock(); depth == 0 && clock() - start < CLOCKS_PER_SEC / 10;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

// Each thread frees the other's blocks, over many of the trace's blocks.
KEEP static void *trade(void *unused)
{
    for (int i = 0; i < 4000; i++)
        free(atomic_exchange(&slots[i * 7 % 64], malloc(16 + i % 100)));
    return unused;
}

KEEP static void *wait_at_gate(void *unused)
{
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    return trade(unused);
}

KEEP static void read_file(const char *path)
{
    char bytes[100];
    int fd = open(path, O_RDONLY), copy = dup(fd);
    if (read(fd, bytes, 100) + read(copy, bytes, 23) != 123 || open("missing", O_RDONLY) >= 0)
        abort();
    close(fd);
    close(copy);
}

KEEP static void hoard(size_t size)
{
    kept = malloc(size);
}

KEEP static void grow(void)
{
    for (size_t size = 100; size < 1000000; size += size / 2)
        kept = realloc(size > 100 ? kept : NULL, size);
    free(kept);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    burn(3);
    pthread_mutex_lock(&gate);
    pthread_create(&thread, NULL, wait_at_gate, NULL);
    usleep(50000);
    pthread_mutex_unlock(&gate);
    trade(NULL);
    pthread_join(thread, NULL);
    read_file(argv[0]);
    if (argc > 1)
        grow();
    if (fork() == 0) {
        burn(300);
        hoard(5000000);
        exit(0);
    }
    return wait(NULL) < 0;
}
