// Makes plenty of each event in two threads, and prints what getrusage says. Given two FIFOs, it writes its id to the
// first and waits for the second before it works, and opens the first again when it is done.
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 20000, FILE_PAGES = 1000, ROUNDS = 2000, BLOCK = 512 };

volatile long watched;

static void *work(void *argument)
{
    volatile char *pages = mmap(NULL, (size_t)PAGES * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)pages, (size_t)PAGES * PAGE, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        pages[i * PAGE] = 1;
    munmap((void *)pages, (size_t)PAGES * PAGE);
    for (int round = 0; round < ROUNDS; round++) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(round % 2, &one);
        sched_setaffinity(0, sizeof one, &one);
        for (volatile int i = 0; i < 1000000; i++) {
        }
        watched = round;
    }
    return argument;
}

static void read_from_disk(void)
{
    static const char page[PAGE] = {1};
    int fd = open("pages", O_RDWR | O_CREAT | O_TRUNC, 0600);
    for (int i = 0; i < FILE_PAGES && write(fd, page, PAGE) > 0;)
        i++;
    fsync(fd);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    volatile char *pages = mmap(NULL, (size_t)FILE_PAGES * PAGE, PROT_READ, MAP_SHARED, fd, 0);
    madvise((void *)pages, (size_t)FILE_PAGES * PAGE, MADV_RANDOM);
    for (size_t i = 0; i < FILE_PAGES; i++)
        (void)pages[i * PAGE];
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int count, char **arguments)
{
    if (count == 3) {
        int fd = open(arguments[1], O_WRONLY);
        dprintf(fd, "%d\n", getpid());
        close(fd);
        if (read(open(arguments[2], O_RDONLY), &(char){0}, 1) != 1)
            return 1;
    }
    pthread_t thread;
    read_from_disk();
    pthread_create(&thread, NULL, work, NULL);
    work(NULL);
    pthread_join(thread, NULL);
    struct rusage used;
    getrusage(RUSAGE_SELF, &used);
    printf("runuser %f\nrunsystem %f\nrunfaults %ld\nrunswitches %ld\nrsspeak %ld\ndiskread %ld\ndiskwritten %ld\n",
           seconds(used.ru_utime), seconds(used.ru_stime), used.ru_minflt + used.ru_majflt,
           used.ru_nvcsw + used.ru_nivcsw, used.ru_maxrss * 1024, used.ru_inblock * BLOCK, used.ru_oublock * BLOCK);
    return count == 3 && open(arguments[1], O_WRONLY) < 0;
}
