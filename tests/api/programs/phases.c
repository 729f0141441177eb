// Known work between named snapshots, in threads, in a child and after an exec. Prints its own getrusage.
#include "api/programs/work.h"

#include <reckon.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

FRAME static void napping(void)
{
    usleep(150000);
}

static void run_phases(char **arguments)
{
    reckon_snapshot("start");
    int moves = move_about();
    reckon_snapshot("moved");
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    reckon_snapshot("worked");
    napping();
    reckon_snapshot("napped");
    if (fork() == 0) {
        copy_bytes();
        touch_pages((size_t)2 * PAGES);
        exit(0);
    }
    wait(NULL);
    reckon_snapshot("waited");
    dprintf(STDOUT_FILENO, "%d ", moves);
    execl(arguments[0], arguments[0], "again", NULL);
}

int main(int count, char **arguments)
{
    if (count == 1) {
        run_phases(arguments);
    } else if (strcmp(arguments[1], "killed") == 0) {
        munmap(touch_pages(PAGES), (size_t)PAGES * PAGE);
        raise(SIGKILL);
    }
    // These bytes are written only after the last destructor.
    static char buffer[2 * BYTES], bytes[BYTES];
    FILE *stream = fopen("/dev/null", "w");
    setvbuf(stream, buffer, _IOFBF, sizeof buffer);
    putc(0, stream);
    fwrite(bytes, 1, BYTES, stream);
    struct rusage usage;
    thread_cpu();
    getrusage(RUSAGE_SELF, &usage);
    printf("%f %ld %ld\n", cpu_of(&usage), usage.ru_minflt + usage.ru_majflt, usage.ru_nvcsw + usage.ru_nivcsw);
}
