// A function for each state that a thread can be in.
#include "support/measure.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/wait.h>

enum { PHASE_MICROSECONDS = 200000 };
static const double phase = PHASE_MICROSECONDS / 1e6;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static sem_t holding, posted;

static int open_lock_file(void)
{
    return open("lock", O_RDWR | O_CREAT, 0600);
}

static void *hold_then_let_go(void *unused)
{
    int file = open_lock_file();
    pthread_mutex_lock(&mutex);
    pthread_rwlock_wrlock(&table);
    flock(file, LOCK_EX);
    sem_post(&holding);
    usleep(PHASE_MICROSECONDS);
    pthread_mutex_unlock(&mutex);
    usleep(PHASE_MICROSECONDS);
    pthread_rwlock_unlock(&table);
    usleep(PHASE_MICROSECONDS);
    close(file);
    usleep(PHASE_MICROSECONDS);
    sem_post(&posted);
    usleep(PHASE_MICROSECONDS);
    return unused;
}

static void *compete(void *unused)
{
    spin(phase);
    return unused;
}

FRAME static void computing(void)
{
    spin(phase);
}

FRAME static void in_system_calls(void)
{
    static char block[1 << 18];
    int fd = open("/dev/urandom", O_RDONLY);
    for (double start = thread_cpu(); thread_cpu() - start < phase;)
        require(read(fd, block, sizeof block) > 0);
    close(fd);
}

FRAME static void in_short_sleeps(void)
{
    for (int i = 0; i < 200; i++)
        require(usleep(PHASE_MICROSECONDS / 200) == 0);
}

FRAME static void on_mutex(void)
{
    pthread_mutex_lock(&mutex);
}

FRAME static void on_rwlock(void)
{
    pthread_rwlock_rdlock(&table);
}

FRAME static void on_file_lock(void)
{
    flock(open_lock_file(), LOCK_EX);
}

FRAME static void on_semaphore(void)
{
    sem_wait(&posted);
}

FRAME static void on_join(pthread_t thread)
{
    pthread_join(thread, NULL);
}

FRAME static void while_stopped(void)
{
    pid_t self = getpid();
    if (fork() == 0) {
        while (usleep(PHASE_MICROSECONDS) == 0 && kill(self, SIGCONT) == 0) {
        }
        _exit(0);
    }
    raise(SIGSTOP);
}

// The wait goes on as restart_syscall, and is still one on a condition.
FRAME static void on_condition_after_stop(void)
{
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pid_t self = getpid();
    if (fork() == 0) {
        usleep(PHASE_MICROSECONDS / 2);
        kill(self, SIGSTOP);
        usleep(2000);
        kill(self, SIGCONT);
        _exit(0);
    }
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec++;
    pthread_cond_timedwait(&never, &mutex, &until);
}

FRAME static void sharing_a_cpu(void)
{
    spin(phase);
}

static void expect_account(const char *function, const char *blocked_as, Account account)
{
    expect(function, "i.total", account.total);
    expect(function, "i.user", account.user);
    expect(function, "i.system", account.system);
    expect(function, "i.wait", account.wait);
    if (blocked_as)
        expect(function, blocked_as, account.blocked);
    else // It was stolen from a virtual machine, and within a timed call that counts as the call's own wait.
        expect_within(function, "i.unplaced", 0, account.blocked + 0.01);
}

#define CHECK(function, blocked_as, ...) expect_account(#function, blocked_as, ACCOUNT_OF(function(__VA_ARGS__)))

int main(void)
{
    pthread_t other;
    CHECK(computing, NULL);
    CHECK(in_short_sleeps, "i.sleep");
    CHECK(in_system_calls, NULL);

    sem_init(&holding, 0, 0);
    sem_init(&posted, 0, 0);
    pthread_create(&other, NULL, hold_then_let_go, NULL);
    sem_wait(&holding);
    CHECK(on_mutex, "i.mutexwait");
    CHECK(on_rwlock, "i.mutexwait");
    CHECK(on_file_lock, "i.mutexwait");
    CHECK(on_semaphore, "i.condwait");
    CHECK(on_join, "i.condwait", other);
    CHECK(on_condition_after_stop, "i.condwait");
    CHECK(while_stopped, "i.stop");

    cpu_set_t this_cpu;
    CPU_ZERO(&this_cpu);
    CPU_SET(sched_getcpu(), &this_cpu);
    require(sched_setaffinity(0, sizeof this_cpu, &this_cpu) == 0);
    pthread_create(&other, NULL, compete, NULL);
    CHECK(sharing_a_cpu, NULL);
    return pthread_join(other, NULL);
}
