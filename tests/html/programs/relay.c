// The main thread waits for a helper that takes 200 ms; then it serves five requests, of which the fourth is slow.
#include <pthread.h>
#include <reckon.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <unistd.h>

static sem_t ready;

static void announce(void)
{
    sem_post(&ready);
}

static void *help(void *unused)
{
    prctl(PR_SET_NAME, "helper");
    usleep(200000);
    announce();
    return unused;
}

static void await_helper(void)
{
    sem_wait(&ready);
}

static void miss_the_cache(void)
{
    usleep(200000);
}

int main(void)
{
    pthread_t helper;
    sem_init(&ready, 0, 0);
    pthread_create(&helper, NULL, help, NULL);
    await_helper();
    for (int i = 0; i < 5; i++) {
        reckon_region_begin("request");
        usleep(2000);
        reckon_region_begin("<b>reply");
        if (i == 3)
            miss_the_cache();
        reckon_region_end();
        reckon_region_end();
    }
    return pthread_join(helper, NULL);
}
