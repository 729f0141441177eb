// Waits once in each way, in a function wait_NAME, until another thread or process calls wake_NAME. Prints each NAME
// with its WAKETYPE, and whether the wake came first.
#include "support/await.h"

#include <arpa/inet.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <threads.h>

static struct {
    volatile bool is_ready, is_waiting;
    sem_t semaphore;
} * shared;

static pid_t main_pid;
static pthread_t main_thread, helper;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static mtx_t c11_mutex;
static sem_t *named;
static int word, ends[2], idle[2], listener, events;
static char data[1 << 16];
static struct sockaddr_in inet_address = {.sin_family = AF_INET};
static struct sockaddr_un unix_address = {AF_UNIX, "socket"};
static sigset_t usr2;

static bool is_blocked(pid_t pid)
{
    char path[64], text[512] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, pid);
    int fd = open(path, O_RDONLY);
    require(read(fd, text, sizeof text - 1) > 0);
    close(fd);
    return strrchr(text, ')')[2] == 'S';
}

static void await_waiter(void)
{
    shared->is_ready = true;
    AWAIT(shared->is_waiting && is_blocked(main_pid));
    spin(0.002);
}

FRAME static void in_thread(void *(*work)(void *))
{
    pthread_create(&helper, NULL, work, NULL);
}

static void in_process(void *(*work)(void *))
{
    helper = 0;
    if (fork() == 0)
        _exit(work(NULL) != NULL);
}

static void finish(void)
{
    if (helper)
        pthread_join(helper, NULL);
    while (wait(NULL) > 0) {
    }
    shared->is_ready = shared->is_waiting = false;
}

#define FUNCTIONS(name, before, wake, wait) \
    FRAME static void wake_##name(void)     \
    {                                       \
        wake;                               \
    }                                       \
    FRAME static void wait_##name(void)     \
    {                                       \
        wait;                               \
    }                                       \
    static void *help_##name(void *unused)  \
    {                                       \
        before;                             \
        wake_##name();                      \
        return unused;                      \
    }

// `hold` is what the waker does before the waiter may begin.
#define KIND(name, type, start, setup, hold, wake, wait)     \
    FUNCTIONS(name, hold; await_waiter(), wake, wait)        \
    static void try_##name(void)                             \
    {                                                        \
        setup;                                               \
        start(help_##name);                                  \
        AWAIT(shared->is_ready);                             \
        shared->is_waiting = true;                           \
        wait_##name();                                       \
        finish();                                            \
        dprintf(STDOUT_FILENO, #name " WAKE_" #type " 0\n"); \
    }

#define EARLY(name, type, setup, wake, wait)                 \
    FUNCTIONS(name, , wake, wait)                            \
    static void try_##name(void)                             \
    {                                                        \
        setup;                                               \
        in_process(help_##name);                             \
        finish();                                            \
        wait_##name();                                       \
        dprintf(STDOUT_FILENO, #name " WAKE_" #type " 1\n"); \
    }

#define INLINE __attribute__((always_inline)) inline

INLINE static void put(int fd, size_t size)
{
    require(write(fd, data, size) == (ssize_t)size);
}

INLINE static void get(int fd, size_t size)
{
    require(read(fd, data, size ?: 1) == (ssize_t)size);
}

static void make_pipe(void)
{
    require(pipe(ends) == 0);
}

static void listen_at(void *address, socklen_t size)
{
    listener = socket(*(sa_family_t *)address, SOCK_STREAM, 0);
    require(!bind(listener, address, size) && !listen(listener, 1) &&
            !getsockname(listener, address, &(socklen_t){size}));
}

INLINE static int connect_to(void *address, socklen_t size)
{
    int fd = socket(*(sa_family_t *)address, SOCK_STREAM, 0);
    require(connect(fd, address, size) == 0);
    return fd;
}

static void watch(int fd)
{
    events = epoll_create1(0);
    epoll_ctl(events, EPOLL_CTL_ADD, idle[0], &(struct epoll_event){EPOLLIN, {.u64 = 1}});
    epoll_ctl(events, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.u64 = 2}});
}

static void select_on(int fd)
{
    fd_set set = {0};
    FD_SET(fd, &set);
    FD_SET(idle[0], &set);
    select(fd + 1, &set, NULL, NULL, NULL);
}

// The semaphore is at another address in each process.
static void reopen(void)
{
    int fd = open("semaphore", O_RDWR | O_CREAT, 0600);
    require(ftruncate(fd, sizeof *named) == 0);
    named = mmap(NULL, sizeof *named, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

// `collect` reads where a process has its shared memory from /proc, a little later.
static void outlive_a_drain(void)
{
    usleep(300000);
}

static void ignore(int number)
{
    (void)number;
}

static void bind_datagrams(void)
{
    inet_address.sin_port = 0;
    ends[0] = socket(AF_INET, SOCK_DGRAM, 0);
    require(!bind(ends[0], (void *)&inet_address, sizeof inet_address) &&
            !getsockname(ends[0], (void *)&inet_address, &(socklen_t){sizeof inet_address}));
}

INLINE static void send_datagram(void)
{
    struct msghdr message = {.msg_name = &inet_address,
                             .msg_namelen = sizeof inet_address,
                             .msg_iov = &(struct iovec){data, 1},
                             .msg_iovlen = 1};
    require(sendmsg(socket(AF_INET, SOCK_DGRAM, 0), &message, 0) == 1);
}

static void move_far_up(void)
{
    dup2(ends[1], 200);
    close(ends[1]);
    ends[1] = 200;
}

#define READ_END    \
    close(ends[1]); \
    get(ends[0], 0)
#define INET &inet_address, sizeof inet_address
#define UNIX &unix_address, sizeof unix_address
#define EPOLL epoll_wait(events, &(struct epoll_event){0}, 1, -1)

// clang-format off
KIND(mutex, MUTEX, in_thread, , pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex),
     pthread_mutex_lock(&mutex); pthread_mutex_unlock(&mutex))
KIND(c11, MUTEX, in_thread, mtx_init(&c11_mutex, mtx_plain), mtx_lock(&c11_mutex), mtx_unlock(&c11_mutex),
     mtx_lock(&c11_mutex))
KIND(reader, RWLOCK, in_thread, , pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock(&rwlock),
     pthread_rwlock_rdlock(&rwlock); pthread_rwlock_unlock(&rwlock))
KIND(writer, RWLOCK, in_thread, , pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock(&rwlock),
     pthread_rwlock_wrlock(&rwlock))
KIND(condition, CONDITION, in_thread, pthread_mutex_lock(&mutex), , pthread_cond_signal(&condition),
     pthread_cond_wait(&condition, &mutex))
KIND(semaphore, SEMAPHORE, in_process, sem_init(&shared->semaphore, 1, 0), , sem_post(&shared->semaphore),
     sem_wait(&shared->semaphore))
KIND(mapped, SEMAPHORE, in_process, reopen(); sem_init(named, 1, 0), reopen(), sem_post(named); outlive_a_drain(),
     sem_wait(named))
KIND(barrier, BARRIER, in_thread, pthread_barrier_init(&barrier, NULL, 2), , pthread_barrier_wait(&barrier),
     pthread_barrier_wait(&barrier))
KIND(futex, FUTEX, in_thread, , , syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1),
     syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL))
KIND(child, CHILD, in_process, , , _exit(0), wait(NULL))
KIND(handler, SIGNAL, in_process, signal(SIGUSR1, ignore), , kill(main_pid, SIGUSR1), pause())
KIND(sigwait, SIGNAL, in_thread, , , pthread_kill(main_thread, SIGUSR2), sigwait(&usr2, &word))
KIND(pipe, PIPE, in_process, make_pipe(), , put(ends[1], 1), get(ends[0], 1))
KIND(stream, PIPE, in_process, make_pipe(), , FILE *out = fdopen(ends[1], "w"); fputc(0, out); fflush(out),
     fgetc(fdopen(ends[0], "r")))
KIND(end, PIPE, in_process, make_pipe(), , close(ends[1]), close(ends[1]); get(ends[0], 0))
KIND(full, ROOM, in_process, make_pipe(); put(ends[1], sizeof data), , get(ends[0], sizeof data), put(ends[1], 8192))
KIND(eventfd, EVENTFD, in_process, ends[0] = eventfd(0, 0), , eventfd_write(dup(ends[0]), 1), get(ends[0], 8))
KIND(pair, SOCKET, in_process, socketpair(AF_UNIX, SOCK_STREAM, 0, ends), , put(ends[1], 1), get(ends[0], 1))
KIND(accept, CONNECT, in_process, listen_at(INET), , connect_to(INET), accept(listener, NULL, NULL))
KIND(tcp, SOCKET, in_process, ends[0] = connect_to(INET), ends[1] = accept(listener, NULL, NULL), put(ends[1], 1),
     recv(ends[0], data, 1, 0))
KIND(local, SOCKET, in_process, listen_at(UNIX); ends[0] = connect_to(UNIX), ends[1] = accept(listener, NULL, NULL),
     put(ends[1], 1), get(ends[0], 1))
KIND(poll, PIPE, in_thread, make_pipe(), , put(ends[1], 1),
     poll((struct pollfd[]){{idle[0], POLLIN, 0}, {ends[0], POLLIN, 0}}, 2, -1))
KIND(select, PIPE, in_thread, make_pipe(), , put(ends[1], 1), select_on(ends[0]))
KIND(epoll, PIPE, in_process, make_pipe(); watch(ends[0]), , put(ends[1], 1), EPOLL)
KIND(signalfd, SIGNAL, in_process, watch(signalfd(-1, &usr2, 0)), , kill(main_pid, SIGUSR2), EPOLL)
KIND(replaced, PIPE, in_process, make_pipe(), , dup2(idle[1], ends[1]), READ_END)
KIND(range, PIPE, in_process, make_pipe(), , closefrom(ends[1]), READ_END)
KIND(high, PIPE, in_process, make_pipe(); move_far_up(), , _exit(0), READ_END)
KIND(all, SOCKET, in_process, socketpair(AF_UNIX, SOCK_STREAM, 0, ends), put(ends[1], 1), put(ends[1], 1),
     recv(ends[0], data, 2, MSG_WAITALL))
KIND(datagram, SOCKET, in_process, bind_datagrams(), , send_datagram(), get(ends[0], 1))
KIND(tgkill, SIGNAL, in_thread, , , tgkill(main_pid, main_pid, SIGUSR1), pause())
EARLY(ready, PIPE, make_pipe(), put(ends[1], 1), poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1))
EARLY(posted, SEMAPHORE, , sem_post(&shared->semaphore), sem_wait(&shared->semaphore))
EARLY(written, PIPE, make_pipe(), put(ends[1], 1), get(ends[0], 1))
// clang-format on

FRAME static void time_out(void)
{
    poll(&(struct pollfd){idle[0], POLLIN, 0}, 1, 5);
}

FRAME static void spawn_and_wait(void)
{
    pid_t pid;
    posix_spawnp(&pid, "env", NULL, NULL, (char *[]){"env", "true", NULL}, environ);
    waitpid(pid, NULL, 0);
}

FRAME static void use_shell(void)
{
    require(system("sleep 0.01") == 0); // NOLINT(cert-env33-c)
}

FRAME static void wait_for_killed(void)
{
    if (fork() == 0)
        usleep(5000), raise(SIGKILL);
    wait(NULL);
}

FRAME static void wake_late(void)
{
    get(ends[0], sizeof data);
}

FRAME static void wait_late(void)
{
    put(ends[1], 4096);
}

// The read that makes room began before the pipe was filled, as when a reader is slow to get a CPU.
static void try_late(void)
{
    make_pipe();
    pid_t reader = fork();
    if (reader == 0) {
        shared->is_ready = true;
        wake_late();
        _exit(0);
    }
    AWAIT(shared->is_ready && is_blocked(reader));
    kill(reader, SIGSTOP);
    waitpid(reader, NULL, WUNTRACED);
    put(ends[1], sizeof data);
    if (fork() == 0) {
        await_waiter();
        _exit(kill(reader, SIGCONT));
    }
    shared->is_waiting = true;
    wait_late();
    helper = 0;
    finish();
    dprintf(STDOUT_FILENO, "late WAKE_ROOM 0\n");
}

FRAME static void wake_first(bool closes)
{
    closes ? (void)close(ends[1]) : put(ends[1], 1);
}

// The last close, or the last write, is not the only one that the read needs.
FRAME static void wait_for_two(bool closes)
{
    make_pipe();
    for (int i = 0; i < 2; i++) {
        if (fork() == 0) {
            if (i == 0)
                wake_first(closes);
            else if (!closes)
                put(ends[1], 1);
            _exit(0);
        }
        wait(NULL);
    }
    close(ends[1]);
    get(ends[0], closes ? 0 : 2);
}

static void try_two(void)
{
    wait_for_two(true);
    wait_for_two(false);
}

// One writer closes during the wait, and the last is killed.
FRAME static void wait_for_death(void)
{
    make_pipe();
    if (fork() == 0) {
        if (fork() == 0) {
            await_waiter();
            _exit(0);
        }
        wait(NULL);
        spin(0.05);
        raise(SIGKILL);
    }
    shared->is_waiting = true;
    READ_END;
    helper = 0;
    finish();
}

// Waits that a thread ends, by ways that are not followed.
FRAME static void try_untold(void)
{
    for (int is_nested = 0; is_nested < 2; is_nested++) {
        make_pipe();
        watch(ends[0]);
        if (!is_nested)
            epoll_ctl(events, EPOLL_CTL_MOD, idle[0], &(struct epoll_event){EPOLLIN, {.u64 = 2}});
        in_process(help_pipe);
        shared->is_waiting = true;
        is_nested ? poll(&(struct pollfd){events, POLLIN, 0}, 1, -1) : EPOLL;
        finish();
    }
}

int main(void)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    main_pid = getpid();
    main_thread = pthread_self();
    inet_address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    sigaddset(&usr2, SIGUSR2);
    sigprocmask(SIG_BLOCK, &usr2, NULL);
    require(pipe(idle) == 0);
    void (*const tries[])(void) = {
        try_mutex,   try_c11,        try_reader, try_writer,      try_condition, try_semaphore,  try_mapped,
        try_barrier, try_futex,      try_child,  try_handler,     try_sigwait,   try_pipe,       try_stream,
        try_end,     try_full,       try_late,   try_eventfd,     try_pair,      try_accept,     try_tcp,
        try_local,   try_poll,       try_select, try_epoll,       try_signalfd,  try_posted,     try_written,
        time_out,    spawn_and_wait, use_shell,  wait_for_killed, try_replaced,  try_range,      try_high,
        try_all,     try_datagram,   try_tgkill, try_ready,       try_two,       wait_for_death, try_untold};
    for (size_t i = 0; i < sizeof tries / sizeof *tries; i++)
        tries[i]();
    return 0;
}
