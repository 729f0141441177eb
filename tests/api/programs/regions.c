// Regions of every kind. For each name it prints how many there were, and the least and the most that their lengths can
// add up to, by its own readings of the clock on either side of the markers.
#include "support/measure.h"

#include <pthread.h>
#include <reckon.h>
#include <sys/wait.h>

typedef struct {
    const char *name;
    int count;
    double least, most;
} Tally;

#define TIMED(tally, work)                            \
    do {                                              \
        (tally).most -= read_clock(CLOCK_MONOTONIC);  \
        reckon_region_begin((tally).name);            \
        (tally).least -= read_clock(CLOCK_MONOTONIC); \
        work;                                         \
        (tally).least += read_clock(CLOCK_MONOTONIC); \
        reckon_region_end();                          \
        (tally).most += read_clock(CLOCK_MONOTONIC);  \
        (tally).count++;                              \
    } while (0)

static Tally request = {"request"}, reply = {"reply"}, empty = {"empty"}, pausing = {"pausing"}, forking = {"forking"};
static void *volatile block;

FRAME static void miss_the_cache(void)
{
    free(block = malloc(4321));
    usleep(200000);
}

FRAME static void serve(void)
{
    for (int i = 0; i < 300; i++)
        TIMED(request, TIMED(reply, if (i % 100 == 50) miss_the_cache()); free(block = malloc(1234)));
}

FRAME static void *mark_often(void *unused)
{
    for (int i = 0; i < 200000; i++)
        TIMED(empty, );
    reckon_region_begin("left");
    return unused;
}

static void pause_within(void)
{
    reckon_pause();
    reckon_region_begin("unrecorded");
    reckon_region_end();
    reckon_resume();
}

static void fork_within(void)
{
    if (fork() == 0) {
        free(block = malloc(5555));
        reckon_region_end();
        reckon_region_begin("child");
        reckon_region_end();
        _exit(0);
    }
    wait(NULL);
}

int main(void)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, mark_often, NULL) == 0 && pthread_join(thread, NULL) == 0);
    TIMED(pausing, pause_within());
    serve();
    TIMED(forking, fork_within());
    const Tally tallies[] = {request, reply, empty, pausing, forking};
    for (size_t i = 0; i < sizeof tallies / sizeof *tallies; i++)
        printf("%s %d %.9f %.9f\n", tallies[i].name, tallies[i].count, tallies[i].least, tallies[i].most);
    reckon_region_begin("left");
    reckon_region_begin("left");
    return 0;
}
