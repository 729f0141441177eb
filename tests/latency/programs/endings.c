// Ends in the way that its argument names, once `decisive` has returned.
#include "support/measure.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static bool may_go;

FRAME static void *decisive(void *unused)
{
    usleep(300000);
    return unused;
}

static void *brief(void *unused)
{
    usleep(100000);
    return unused;
}

static void *exiting(void *unused)
{
    brief(decisive(unused));
    exit(0);
}

static void *ticking(void *unused)
{
    while (usleep(1000000) == 0) {
    }
    return unused;
}

static void *awaiting(void *unused)
{
    pthread_mutex_lock(&mutex);
    while (!may_go)
        pthread_cond_wait(&condition, &mutex);
    usleep(2000);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static pthread_t start(void *(*routine)(void *))
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, routine, NULL) == 0);
    return thread;
}

int main(__attribute__((unused)) int count, char **arguments)
{
    if (strcmp(arguments[1], "exit") == 0)
        pthread_join(start(exiting), NULL);
    if (strcmp(arguments[1], "pthread_exit") == 0) {
        start(decisive);
        start(brief);
        pthread_exit(NULL);
    }
    bool cancels = strcmp(arguments[1], "cancel") == 0;
    pthread_t threads[] = {start(cancels ? ticking : awaiting), start(awaiting), start(awaiting)};
    decisive(NULL);
    pthread_mutex_lock(&mutex);
    may_go = true;
    pthread_cond_broadcast(&condition);
    pthread_mutex_unlock(&mutex);
    for (int i = 2; i >= 0; i--) {
        if (cancels && i == 0)
            pthread_cancel(threads[0]);
        pthread_join(threads[i], NULL);
    }
    brief(NULL);
    return 0;
}
