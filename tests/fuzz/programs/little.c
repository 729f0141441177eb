// A little of all that gprofng records, so that a seed has every file and stays small.
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static void *volatile kept;

static void burn(void)
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 25;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static void *lock_backwards(void *unused)
{
    pthread_mutex_lock(&second);
    pthread_mutex_lock(&first);
    pthread_mutex_unlock(&first);
    pthread_mutex_unlock(&second);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_mutex_lock(&first);
    pthread_mutex_lock(&second);
    pthread_create(&thread, NULL, lock_backwards, NULL);
    burn();
    pthread_mutex_unlock(&second);
    pthread_mutex_unlock(&first);
    pthread_join(thread, NULL);

    free(kept = malloc(10));
    kept = realloc(malloc(100), 1000);
    munmap(mmap(NULL, 1 << 14, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1 << 12);
    int fd = open(argv[argc - 1], O_RDONLY);
    if (read(fd, kept, 100) < 0 || close(fd) < 0 || open("missing", O_RDONLY) >= 0)
        return 1;
    if (fork() == 0)
        exit(0);
    return wait(NULL) < 0;
}
