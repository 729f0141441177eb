// Has one name in many places, which the tests overwrite in the source and in the binary.
#include "support/measure.h"

#include <pthread.h>
#include <sys/prctl.h>

pthread_mutex_t lock_PLACE_FOR_POISON = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;

FRAME void work_PLACE_FOR_POISON(void)
{
    prctl(PR_SET_NAME, "PLACE_FOR_POISON");
    pthread_mutex_lock(&lock_PLACE_FOR_POISON);
    block = malloc(1);
    require(write(creat("file_PLACE_FOR_POISON", 0600), ".", 1) == 1);
    spin(0.05);
}

int main(void)
{
    work_PLACE_FOR_POISON();
    return 0;
}
