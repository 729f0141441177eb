// Does a little of all that can be recorded, for scripts/fixtures. Its parts are chosen by macros and compiler flags.
#include "support/measure.h"

#include <pthread.h>
#include <sys/mman.h>
#ifdef WITH_MARKS
#include <reckon.h>
#endif
#ifdef WITH_MPI
#include <mpi.h>
#endif

pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
int unguarded;
static void *volatile block;

FRAME static void use_memory(void)
{
    for (size_t size = 10; size <= 100; size += 10)
        free(block = malloc(size));
    block = realloc(calloc(10, 100), 5000);
    char *pages = mmap(NULL, 16384, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pages[0] = pages[4096] = 1;
    munmap(pages, 4096);
}

FRAME static void use_files(void)
{
    char bytes[300] = "";
    int fd = open("data", O_RDWR | O_CREAT | O_TRUNC, 0600);
    require(write(fd, bytes, sizeof bytes) == 300 && pread(fd, bytes, 200, 0) == 200 && close(fd) == 0);
    require(open("absent", O_RDONLY) < 0);
}

FRAME static void lock_both(pthread_mutex_t *outer, pthread_mutex_t *inner)
{
    pthread_mutex_lock(outer);
    pthread_mutex_lock(inner);
    pthread_mutex_unlock(inner);
    pthread_mutex_unlock(outer);
}

FRAME static void compute(void)
{
#pragma omp parallel num_threads(2)
    spin(0.04);
}

static void *help(__attribute__((unused)) void *ticket)
{
    pthread_setname_np(pthread_self(), "helper");
    unguarded++;
#ifdef WITH_MARKS
    reckon_async_begin((uintptr_t)ticket);
#endif
    lock_both(&first, &second);
    use_memory();
    return NULL;
}

FRAME static void use_locks(void *ticket)
{
    pthread_t helper;
    pthread_mutex_lock(&first);
    pthread_create(&helper, NULL, help, ticket);
    usleep(40000);
    unguarded++;
    pthread_mutex_unlock(&first);
    pthread_join(helper, NULL);
    lock_both(&second, &first);
}

#ifdef WITH_MPI
FRAME static void exchange(void)
{
    int rank, numbers[25] = {0};
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    compute();
    if (rank == 0) {
        usleep(40000);
        MPI_Send(numbers, 25, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(numbers, 25, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Bcast(numbers, 5, MPI_INT, 0, MPI_COMM_WORLD);
}
#endif

int main(void)
{
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
    exchange();
    return MPI_Finalize();
#endif
    void *ticket = NULL;
#ifdef WITH_MARKS
    ticket = (void *)(uintptr_t)reckon_async_submit();
    reckon_region_begin("start");
#endif
    use_memory();
    use_files();
#ifdef WITH_MARKS
    reckon_region_end();
    reckon_snapshot("started");
#endif
    use_locks(ticket);
    compute();
    return 0;
}
