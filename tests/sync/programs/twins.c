// A process and its child each wait once for the same global, at the same address.
#include "blocking.h"

#include <stdatomic.h>
#include <sys/wait.h>

static pthread_mutex_t twin = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_held;

FRAME static void *hold(void *unused)
{
    pthread_mutex_lock(&twin);
    is_held = true;
    await_blocked(getpid());
    pthread_mutex_unlock(&twin);
    return unused;
}

static void contend(void)
{
    is_held = false;
    pthread_t thread = start(hold, NULL);
    AWAIT(is_held);
    pthread_mutex_lock(&twin);
    pthread_mutex_unlock(&twin);
    pthread_join(thread, NULL);
}

int main(void)
{
    contend();
    if (fork() == 0)
        contend();
    wait(NULL);
}
