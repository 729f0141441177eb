// One thread computes and naps, while eight only idle.
#include "support/measure.h"

#include <pthread.h>

FRAME static void *idler(void *unused)
{
    pause();
    return unused;
}

FRAME static void computing(void)
{
    spin(0.2);
}

int main(void)
{
    for (int i = 0; i < 8; i++)
        pthread_create(&(pthread_t){0}, NULL, idler, NULL);
    computing();
    usleep(20000);
    return 0;
}
