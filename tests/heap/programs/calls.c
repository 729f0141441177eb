// Every function of the malloc family, on several threads and in a child.
#include "blocks.h"

#include <malloc.h>

enum { THREADS = 4, ROUNDS = 20000, MEBIBYTE = 1 << 20 };
static volatile size_t too_much = (size_t)1 << 60;
static void *mailbox[16];
static __thread void *volatile last_resized;

FRAME static void family(bool frees)
{
    void *blocks[] = {malloc(1),
                      calloc(2, 5),
                      realloc(NULL, 100),
                      aligned_alloc(64, 1024),
                      memalign(32, 10000),
                      valloc(100000),
                      reallocarray(NULL, 1000, 1000),
                      NULL};
    require(posix_memalign(&blocks[7], 256, 7) == 0);
    for (int i = 0; i < 8; i++) {
        last = blocks[i];
        if (frees)
            free(last);
    }
}

FRAME static void failures(void)
{
    void *block = last = malloc(77);
    last = malloc(too_much);
    last = calloc(too_much, too_much);
    require(!(last = realloc(block, too_much)));
}

FRAME static void resizes(void)
{
    last = malloc(10);
    last = realloc(last, 200000);
    last = realloc(last, 30);
    void *kept = last;
    last = malloc(5);
    free(last = realloc(last, 0)); // NOLINT(clang-analyzer-optin.portability.UnixAPI)
    last = kept;
}

FRAME static void temporaries(void)
{
    for (int i = 0; i < 100; i++) {
        void *outer = last = malloc(8);
        free(last = malloc(9));
        free(outer);
    }
}

FRAME static void hill(size_t size)
{
    free(last = malloc(size));
}

FRAME static void lesser_hill(void)
{
    free(last = malloc((size_t)9 * MEBIBYTE));
}

// Each block is grown and freed by whichever thread finds it.
FRAME static void *exchange(void *unused)
{
    for (int i = 0; i < ROUNDS; i++)
        free(last_resized = realloc(__atomic_exchange_n(&mailbox[i % 16], malloc(40), __ATOMIC_ACQ_REL), 3000));
    return unused;
}

FRAME static void *before_fork(void)
{
    return last = malloc(333);
}

FRAME static void in_child(void)
{
    last = malloc(444);
}

FRAME static void before_exec(void)
{
    last = malloc(555);
}

static void forks(void)
{
    void *freed_by_child = before_fork();
    before_fork();
    if (fork() == 0) {
        free(freed_by_child);
        in_child();
        _exit(0);
    }
    if (fork() == 0) {
        before_exec();
        execlp("true", "true", NULL);
    }
    while (wait(NULL) > 0) {
    }
}

int main(void)
{
    family(true);
    family(false);
    failures();
    resizes();
    temporaries();
    lesser_hill();
    hill((size_t)10 * MEBIBYTE);
    lesser_hill();

    pthread_t threads[THREADS];
    for (int i = 0; i < 16; i++)
        mailbox[i] = malloc(40);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, exchange, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    forks();

    expect_heap("family", 16, 2 * 1111142, 1111142);
    expect_within("family", "i.heapleakcnt", 8, 0);
    expect_within("family", "i.heappeakbytes", 1111142, 0);
    expect_heap("failures", 1, 77, 77);
    expect_heap("resizes", 4, 200045, 30);
    expect_within("temporaries", "e.heaptempcnt", 100, 0);
    expect_within("hill", "e.heappeakbytes", 10 * MEBIBYTE, 0);
    expect_within("lesser_hill", "e.heappeakbytes", 0, 0);
    expect_within("exchange", "e.heapalloccnt", 2 * THREADS * ROUNDS, 0);
    expect_within("exchange", "e.heapleakbytes", 16 * 40, 0);
    expect_heap("before_fork", 2, 666, 666);
    expect_heap("in_child", 1, 444, 444);
    expect_heap("before_exec", 1, 555, 555);
    expect_within("hill", "i.mmapbytes", 0, 0);
    return 0;
}
