// Hangs on a lock that no blocked thread holds, in the way that its argument names, and is then killed.
// With "pause" it only takes a lock three times, the second while recording is paused.
#include "blocking.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t shared = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static atomic_int writer;
static char taker[64]; // its folder in /proc

static void *write_shared(void *unused)
{
    writer = gettid();
    pthread_rwlock_wrlock(&shared);
    return unused;
}

static void *take_mutex(void *unused)
{
    snprintf(taker, sizeof taker, "/proc/self/task/%d", gettid());
    pthread_mutex_lock(&mutex);
    return unused;
}

static void *watch(void *unused)
{
    await_blocked(getpid());
    kill(getpid(), SIGKILL);
    return unused;
}

FRAME static void hang(bool on_reading)
{
    start(watch, NULL);
    on_reading ? pthread_rwlock_rdlock(&shared) : pthread_mutex_lock(&mutex);
}

FRAME static void lock_once(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

int main(__attribute__((unused)) int count, char **arguments)
{
    if (strcmp(arguments[1], "writer") == 0) {
        pthread_rwlock_rdlock(&shared);
        start(write_shared, NULL);
        AWAIT(writer);
        await_blocked(writer);
        hang(true);
    } else if (strcmp(arguments[1], "exit") == 0) {
        pthread_join(start(take_mutex, NULL), NULL);
        AWAIT(!exists(taker)); // a joined thread takes a moment to vanish
        hang(false);
    } else if (strcmp(arguments[1], "fork") == 0) {
        pthread_mutex_lock(&mutex);
        if (fork() == 0)
            hang(false);
        wait(NULL);
    } else {
        for (int i = 0; i < 3; i++) {
            lock_once();
            raise(SIGUSR1);
        }
    }
    return 0;
}
