// Three workers fetch jobs, work on them and log the results. It is slower than it should be, and CPU time alone
// does not show why.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum { WORKERS = 3, JOBS_EACH = 40 };

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t logged;

static void fetch_job(void)
{
    usleep(3000); // a server's answer
}

static uint64_t process_job(uint64_t state)
{
    for (int round = 0; round < 3000000; round++)
        state = (state ^ state >> 29) * 0x9e3779b97f4a7c15 + round;
    return state;
}

static void flush_log(void)
{
    usleep(10000); // a slow disk
}

static void log_result(uint64_t result)
{
    pthread_mutex_lock(&log_lock);
    logged ^= result;
    flush_log(); // with the lock held
    pthread_mutex_unlock(&log_lock);
}

static void *worker(void *seed)
{
    for (int job = 0; job < JOBS_EACH; job++) {
        fetch_job();
        log_result(process_job((uintptr_t)seed + job));
    }
    return NULL;
}

int main(void)
{
    pthread_t workers[WORKERS];
    for (uintptr_t i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, worker, (void *)(i * JOBS_EACH));
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    printf("%d jobs, checksum %016lx\n", WORKERS * JOBS_EACH, (unsigned long)logged);
    return 0;
}
