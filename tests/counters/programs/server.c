// Says that it is ready, waits for the file "go", and then computes, reads and sleeps in old and new threads. It ends
// with status 0 only if no call was interrupted.
#include "support/measure.h"

#include <pthread.h>

FRAME static void *earlier(void *argument)
{
    spin(0.1);
    return argument;
}

static void await_go(void)
{
    while (access("go", F_OK) != 0)
        require(usleep(2000) == 0);
}

FRAME static void *old_thread(void *argument)
{
    await_go();
    expect("old_thread", "i.totalcpu", spin(0.2));
    return argument;
}

FRAME static void *new_thread(void *argument)
{
    expect("new_thread", "i.totalcpu", spin(0.15));
    return argument;
}

FRAME static void reading(void)
{
    static char block[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    for (double start = thread_cpu(); thread_cpu() - start < 0.15;)
        require(read(fd, block, sizeof block) > 0);
}

FRAME static void sleeping(void)
{
    require(usleep(150000) == 0);
}

int main(int count, char **arguments)
{
    pthread_t threads[2];
    require(pthread_create(&threads[0], NULL, old_thread, arguments) == 0);
    if (count > 1)
        earlier(NULL);
    close(creat("ready", 0600));
    await_go();
    require(pthread_create(&threads[1], NULL, new_thread, NULL) == 0);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    reading();
    expect("sleeping", "i.sleep", ACCOUNT_OF(sleeping()).blocked);
    expect_within("earlier", "i.total", 0, 0);
    return 0;
}
