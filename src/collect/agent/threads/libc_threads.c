// Functions for which libc makes threads of its own, without a call that the agent could wrap.
#include "collect/agent/threads/bypass.h"
#include "collect/agent/threads/thread_life.h"

#include <aio.h>
#include <mqueue.h>
#include <netdb.h>

typedef void Notification(union sigval);

// A notification has room for no more than the program's own value, so each function needs a stand-in of its own.
#define EACH_STAND_IN(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
enum { STAND_INS = 16 };

static _Atomic(Notification *) notified[STAND_INS];

#define DEFINE_STAND_IN(index)                       \
    static void stand_in_##index(union sigval value) \
    {                                                \
        Notification *function = notified[index];    \
        rk_adopt_thread((void *)function);           \
        function(value);                             \
    }
EACH_STAND_IN(DEFINE_STAND_IN)

#define LIST_STAND_IN(index) stand_in_##index,
static Notification *const stand_ins[STAND_INS] = {EACH_STAND_IN(LIST_STAND_IN)};

// Returns `event`, or `copy` filled with one whose threads are recorded.
static struct sigevent *with_stand_in(const struct sigevent *event, struct sigevent *copy)
{
    for (size_t i = 0; event && event->sigev_notify == SIGEV_THREAD && i < STAND_INS; i++) {
        Notification *taken = NULL;
        if (atomic_compare_exchange_strong(&notified[i], &taken, event->sigev_notify_function) ||
            taken == event->sigev_notify_function) {
            *copy = *event;
            copy->sigev_notify_function = stand_ins[i];
            return copy;
        }
    }
    return (struct sigevent *)event;
}

#define WRAP(function, parameters, arguments)         \
    RK_DECLARE_NEXT(function);                        \
    RK_EXPORT int function parameters                 \
    {                                                 \
        struct sigevent copy __attribute__((unused)); \
        __auto_type next = RK_NEXT(function);         \
        int result = next arguments;                  \
        rk_claim_sample_signal();                     \
        return result;                                \
    }

// Those threads' reads and writes pass by the wrappers too.
#define UNTRACED(requests) (rk_report_bypass(RK_BYPASS_ASYNCHRONOUS, RK_TRACE_IO), requests)

// clang-format off
WRAP(timer_create, (clockid_t clock, struct sigevent *event, timer_t *id), (clock, with_stand_in(event, &copy), id))
WRAP(mq_notify, (mqd_t queue, const struct sigevent *event), (queue, with_stand_in(event, &copy)))
WRAP(getaddrinfo_a, (int mode, struct gaicb *list[], int count, struct sigevent *event),
     (mode, list, count, with_stand_in(event, &copy)))
WRAP(lio_listio, (int mode, struct aiocb *const list[], int count, struct sigevent *event),
     (mode, UNTRACED(list), count, with_stand_in(event, &copy)))
WRAP(lio_listio64, (int mode, struct aiocb64 *const list[], int count, struct sigevent *event),
     (mode, UNTRACED(list), count, with_stand_in(event, &copy)))
WRAP(aio_read, (struct aiocb *request), (UNTRACED(request)))
WRAP(aio_read64, (struct aiocb64 *request), (UNTRACED(request)))
WRAP(aio_write, (struct aiocb *request), (UNTRACED(request)))
WRAP(aio_write64, (struct aiocb64 *request), (UNTRACED(request)))
WRAP(aio_fsync, (int operation, struct aiocb *request), (operation, UNTRACED(request)))
WRAP(aio_fsync64, (int operation, struct aiocb64 *request), (operation, UNTRACED(request)))
// clang-format on

// The same functions under the versions that they had in librt. Still older ones differ, and are left to libc.
RK_EXPORT int rk_librt_timer_create(clockid_t clock, struct sigevent *event, timer_t *id)
{
    return timer_create(clock, event, id);
}
#ifdef __x86_64__
RK_EXPORT int rk_librt_listio(int mode, struct aiocb *const list[], int count, struct sigevent *event)
{
    return lio_listio(mode, list, count, event);
}

RK_EXPORT int rk_librt_listio64(int mode, struct aiocb64 *const list[], int count, struct sigevent *event)
{
    return lio_listio64(mode, list, count, event);
}
__asm__(".symver rk_librt_timer_create, timer_create@GLIBC_2.3.3\n"
        ".symver rk_librt_listio, lio_listio@GLIBC_2.4\n"
        ".symver rk_librt_listio64, lio_listio64@GLIBC_2.4");
#else
__asm__(".symver rk_librt_timer_create, timer_create@GLIBC_2.17");
#endif
