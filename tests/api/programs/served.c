// A client asks a server in another process, which is slow for some requests. Prints the length of the requests that
// took 150 ms or more, and the server's own time for its misses.
#include "support/measure.h"

#include <reckon.h>
#include <sys/socket.h>
#include <sys/wait.h>

FRAME static double miss_the_cache(void)
{
    double start = read_clock(CLOCK_MONOTONIC);
    usleep(150000);
    return read_clock(CLOCK_MONOTONIC) - start;
}

FRAME static void think(void)
{
    usleep(2000);
}

static void serve(int socket)
{
    for (int key; read(socket, &key, sizeof key) == sizeof key;) {
        double missed = key % 10 == 3 ? miss_the_cache() : 0;
        require(write(socket, &missed, sizeof missed) == sizeof missed);
    }
}

static double ask(int socket, int key)
{
    double missed = 0;
    reckon_region_begin("ask");
    require(write(socket, &key, sizeof key) == sizeof key && read(socket, &missed, sizeof missed) == sizeof missed);
    reckon_region_end();
    return missed;
}

int main(void)
{
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    if (fork() == 0) {
        close(ends[0]);
        serve(ends[1]);
        return 0;
    }
    double slow = 0, missed = 0;
    for (int key = 0; key < 20; key++) {
        think();
        reckon_region_begin("request");
        double start = read_clock(CLOCK_MONOTONIC);
        missed += ask(ends[0], key);
        double length = read_clock(CLOCK_MONOTONIC) - start;
        reckon_region_end();
        slow += length >= 0.15 ? length : 0;
    }
    close(ends[0]);
    wait(NULL);
    printf("%.9f %.9f\n", slow, missed);
    return 0;
}
