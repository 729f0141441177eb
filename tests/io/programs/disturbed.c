// Calls that are cancelled, interrupted, jumped out of, or short of stack.
#include "io/programs/counted.h"
#include "support/await.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

enum { WRITES = 100000 };

static int null, silent[2];
static volatile sig_atomic_t handled, cleaned;
static sigjmp_buf escape;
static _Atomic pid_t reader;

static void clean_up(void *unused __attribute__((unused)))
{
    cleaned += write(null, "x", 1) == 1;
}

FRAME static void *cancelled(void *stream)
{
    char byte;
    reader = gettid();
    pthread_cleanup_push(clean_up, NULL);
    require(stream ? getc(stream) : read(silent[0], &byte, 1));
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancel(FILE *stream)
{
    pthread_t thread;
    void *result;
    reader = 0;
    pthread_create(&thread, NULL, cancelled, stream);
    AWAIT(reader && blocking_call(reader) == SYS_read);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    require(result == PTHREAD_CANCELED);
}

FRAME static void handler(int number __attribute__((unused)))
{
    handled += write(null, "x", 1) == 1;
}

FRAME static void interrupted(void)
{
    signal(SIGALRM, handler);
    ualarm(200, 200);
    for (int i = 0; i < WRITES; i++) {
        errno = EDOM;
        require(write(null, "xy", 2) == 2 && errno == EDOM);
    }
    ualarm(0, 0);
}

static void jump(int number __attribute__((unused)))
{
    siglongjmp(escape, 1);
}

FRAME static void jumped(void)
{
    char byte;
    signal(SIGALRM, jump);
    if (!sigsetjmp(escape, true)) {
        ualarm(10000, 0);
        require(read(silent[0], &byte, 1) == 2);
    }
    require(write(null, "xyz", 3) == 3);
}

FRAME static void *cramped(void *unused)
{
    errno = EDOM;
    int fd = creat("cramped", 0600);
    require(write(fd, "x", 1) == 1 && close(fd) == 0 && errno == EDOM);
    return unused;
}

int main(void)
{
    null = open("/dev/null", O_WRONLY);
    require(pipe(silent) == 0);
    cancel(NULL);
    cancel(fdopen(silent[0], "r"));
    require(cleaned == 2);
    expect_count("cancelled", "i.iowritebytes", 2);
    interrupted();
    expect_count("interrupted", "e.iowritecnt", WRITES);
    expect_count("handler", "e.iowritecnt", handled);
    jumped();
    expect_count("jumped", "i.iowritebytes", 3);

    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    require(pthread_create(&thread, &attributes, cramped, NULL) == 0 && pthread_join(thread, NULL) == 0);
    expect_count("cramped", "i.iowritebytes", 1);
    return 0;
}
