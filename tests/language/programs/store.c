// A small store, whose every allocation, read and write is counted here.
#include "support/measure.h"

#include <pthread.h>

static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static void *volatile kept;
static int channel[2];

FRAME static void load_index(void)
{
    for (int i = 0; i < 3; i++)
        kept = calloc(1, 100000);
}

FRAME static void parse_request(void)
{
    for (int i = 0; i < 40; i++) {
        kept = malloc(i < 30 ? 24 : 200);
        free(kept);
    }
}

FRAME static void grow_buffer(void)
{
    static const size_t sizes[] = {1023, 1024, (128 << 10) - 1, 128 << 10};
    for (int i = 0; i < 4; i++) {
        kept = i ? realloc(kept, sizes[i]) : malloc(sizes[i]);
        usleep(2000);
    }
    free(kept);
}

// One call reaches two functions.
FRAME static void flush_with(int (*flush)(int), int fd)
{
    require(flush(fd) == 0);
}

FRAME static void append_log(void)
{
    int fd = open("log", O_WRONLY | O_CREAT, 0600);
    for (int i = 0; i < 50; i++)
        require(write(fd, "12345678", 8) == 8);
    for (volatile int i = 0; i < 5; i++)
        flush_with(i % 2 ? fsync : fdatasync, fd);
    close(fd);
}

FRAME static void print_receipt(void)
{
    FILE *file = fopen("receipt", "w");
    fprintf(file, "%d bytes", 7);
    fclose(file);
}

FRAME static void find_settings(void)
{
    for (int i = 0; i < 4; i++)
        require(open("settings.ini", O_RDONLY) < 0);
}

FRAME static void read_cache(void)
{
    char byte;
    int fd = open("/dev/zero", O_RDONLY);
    for (int i = 0; i < 999; i++)
        require(read(fd, &byte, 1) == 1);
    close(fd);
}

FRAME static void await_client(void)
{
    char byte;
    require(read(channel[0], &byte, 1) == 1);
}

FRAME static void *update_table(void *unused)
{
    pthread_mutex_lock(&table);
    pthread_mutex_unlock(&table);
    usleep(400000);
    require(write(channel[1], "!", 1) == 1);
    return unused;
}

int main(void)
{
    load_index();
    parse_request();
    grow_buffer();
    append_log();
    print_receipt();
    find_settings();
    read_cache();

    pthread_t thread;
    require(pipe(channel) == 0);
    pthread_mutex_lock(&table);
    pthread_create(&thread, NULL, update_table, NULL);
    while (__atomic_load_n(&table.__data.__lock, __ATOMIC_RELAXED) != 2) // until it has a waiter
        usleep(1000);
    usleep(100000);
    pthread_mutex_unlock(&table);
    await_client();
    return pthread_join(thread, NULL);
}
