// Two processes take turns under a lock that is made of a semaphore, while a third waits on another for work.
#include "support/measure.h"

#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>

static struct {
    sem_t lock, work;
} * shared;

FRAME static void take_row(void)
{
    sem_wait(&shared->lock);
}

FRAME static void update_row(void)
{
    usleep(10000);
}

FRAME static void release_row(void)
{
    sem_post(&shared->lock);
}

FRAME static void await_work(void)
{
    sem_wait(&shared->work);
}

static void contend(void)
{
    for (int i = 0; i < 10; i++) {
        take_row();
        update_row();
        release_row();
        usleep(2000);
    }
}

int main(void)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(&shared->lock, 1, 1);
    sem_init(&shared->work, 1, 0);
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            i == 0 ? await_work() : contend();
            _exit(0);
        }
    }
    wait(NULL);
    wait(NULL);
    sem_post(&shared->work);
    wait(NULL);
    return 0;
}
