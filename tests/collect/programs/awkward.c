// Does the awkward thing that its argument names. Profiled or not, it must print the same and end the same way.
#include "support/await.h"

#include <alloca.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

static char *self;

// Something for each kind of data.
static FRAME void *work(void *result)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < 30; i++) {
        void *volatile block = malloc(100);
        pthread_mutex_lock(&mutex);
        spin(0.001);
        pthread_mutex_unlock(&mutex);
        free(block);
        require(write(-1, "", 1) < 0 && errno == EBADF);
    }
    return result;
}

static void work_in_thread(void)
{
    pthread_t thread;
    int error = pthread_create(&thread, NULL, work, NULL);
    printf("thread %d\n", error ?: pthread_join(thread, NULL));
}

static void print_status(pid_t pid)
{
    int status = -1;
    waitpid(pid, &status, __WALL);
    printf("status %x\n", status);
}

static void work_in_child(void)
{
    pid_t pid = fork();
    if (pid == 0)
        _exit(execl(self, self, "plain", NULL));
    if (pid > 0)
        print_status(pid);
}

static void plain(void)
{
    work(NULL);
    printf("preload %s\n", getenv("LD_PRELOAD") ?: "none");
}

static void say(void *text)
{
    puts(text);
}

static void *spin_until_cancelled(void *barrier)
{
    pthread_cleanup_push(say, "cleaned up");
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); // NOLINT(cert-pos47-c)
    pthread_barrier_wait(barrier);
    spin(60);
    pthread_cleanup_pop(false);
    return NULL;
}

static void *pass_no_cancellation_point(void *reached)
{
    pthread_cancel(pthread_self());
    void *volatile block = malloc(1 << 20);
    spin(0.03);
    free(block);
    *(bool *)reached = true;
    pthread_testcancel();
    return NULL;
}

static pid_t shell_starter;

static void *wait_in_shell(void *barrier)
{
    shell_starter = gettid();
    pthread_barrier_wait(barrier);
    require(system("exec sleep 60") == 0);
    return NULL;
}

static void cancellation(void)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t thread;
    void *result;
    for (int i = 0; i < 10; i++) {
        pthread_create(&thread, NULL, i ? spin_until_cancelled : wait_in_shell, &barrier);
        pthread_barrier_wait(&barrier);
        clockid_t cpu_clock;
        pthread_getcpuclockid(thread, &cpu_clock);
        AWAIT(i ? read_clock(cpu_clock) > 0.005 : blocking_call(shell_starter) == SYS_wait4);
        pthread_cancel(thread);
        pthread_join(thread, &result);
        printf("cancelled %d\n", result == PTHREAD_CANCELED);
    }
    bool reached = false;
    pthread_create(&thread, NULL, pass_no_cancellation_point, &reached);
    pthread_join(thread, &result);
    printf("cancelled %d, reached %d\n", result == PTHREAD_CANCELED, reached);
}

static void vforks(void)
{
    for (int i = 0; i < 4; i++) {
        pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        if (pid == 0) {
            execl(i % 2 ? "/no/such/program" : self, self, "plain", NULL);
            _exit(9);
        }
        print_status(pid);
        work(NULL);
    }
}

static void signal_descriptor(void)
{
    sigset_t all;
    struct signalfd_siginfo info;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    int fd = signalfd(-1, &all, SFD_NONBLOCK);
    work_in_thread();
    work(NULL);
    raise(SIGUSR1);
    while (read(fd, &info, sizeof info) > 0)
        printf("signal %u on %d\n", info.ssi_signo, fd);
}

static void raw_mask(void)
{
    unsigned long all = ~0UL;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    work(NULL);
    execl(self, self, "unblock", NULL);
}

static void unblock(void)
{
    unsigned long none = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &none, NULL, sizeof none);
    plain();
}

// As a runtime does that resets every signal before it starts a program.
static void raw_reset(void)
{
    pid_t pid = fork();
    if (pid == 0) {
        for (int number = 1; number < NSIG; number++)
            syscall(SYS_rt_sigaction, number, (unsigned long[4]){0}, NULL, sizeof(long));
        work(NULL);
        _exit(0);
    }
    print_status(pid);
}

static sigjmp_buf escape;

static void jump_out(int number)
{
    siglongjmp(escape, number);
}

static void jumps(void)
{
    static int count;
    signal(SIGALRM, jump_out);
    sigsetjmp(escape, true);
    if (++count < 300) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300}, NULL);
        while (write(-1, "", 1) < 0) {
        }
    }
    plain();
}

static void under_limit(int resource, rlim_t value)
{
    require(setrlimit(resource, &(struct rlimit){value, value}) == 0);
    work(NULL);
    work_in_thread();
    work_in_child();
}

static void no_descriptors(void)
{
    under_limit(RLIMIT_NOFILE, 4);
    printf("descriptor %d\n", open("/dev/null", O_RDONLY | O_CLOEXEC));
    work_in_thread();
    work_in_child();
}

static void little_memory(void)
{
    under_limit(RLIMIT_AS, 64 << 20);
    for (size_t size = 1 << 20; size >= 4096; size /= 2)
        while (mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
        }
    work_in_thread();
    work_in_child();
}

static void no_file_size(void)
{
    under_limit(RLIMIT_FSIZE, 0);
}

static void no_pending_signals(void)
{
    under_limit(RLIMIT_SIGPENDING, 0);
}

static void no_processes(void)
{
    under_limit(RLIMIT_NPROC, 0);
}

static FRAME void *fill_stack(void *room)
{
    pthread_attr_t attributes;
    char *bottom;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, (void **)&bottom, &size);
    stack_t alternate;
    sigaltstack(NULL, &alternate);
    printf("alternate stack %d\n", alternate.ss_flags);
    char *volatile filler = alloca((char *)&size - bottom - (size_t)room);
    work(filler);
    return NULL;
}

static void full_stack(void)
{
    pthread_t thread;
    work(NULL); // binding a function takes more room than is left
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 32768);
    pthread_create(&thread, &attributes, fill_stack, (void *)2048);
    printf("joined %d\n", pthread_join(thread, NULL));
}

static void *run_shell(void *unused)
{
    pid_t pid;
    char *volatile filler = alloca(4096);
    filler[0] = 0;
    require(posix_spawnp(&pid, "true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0);
    waitpid(pid, NULL, 0);
    require(system("true") == 0);
    return unused;
}

static void small_stack_spawns(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 16384);
    pthread_create(&thread, &attributes, run_shell, NULL);
    printf("joined %d\n", pthread_join(thread, NULL));
}

__typeof__(posix_spawn) old_spawn;
__typeof__(pthread_cond_init) old_cond_init;
__typeof__(pthread_cond_timedwait) old_cond_timedwait;
__typeof__(pthread_cond_destroy) old_cond_destroy;
int old_timer_create(clockid_t, struct sigevent *, int *);
int old_timer_delete(int);
__asm__(".symver old_spawn, posix_spawn@GLIBC_2.2.5\n"
        ".symver old_cond_init, pthread_cond_init@GLIBC_2.2.5\n"
        ".symver old_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5\n"
        ".symver old_cond_destroy, pthread_cond_destroy@GLIBC_2.2.5\n"
        ".symver old_timer_create, timer_create@GLIBC_2.2.5\n"
        ".symver old_timer_delete, timer_delete@GLIBC_2.2.5\n");

// Only the old one runs a script that has no #! line.
static void spawn_versions(void)
{
    int fd = open("script", O_WRONLY | O_CREAT, 0777);
    require(dprintf(fd, "exit 3\n") > 0 && close(fd) == 0);
    for (int i = 0; i < 2; i++) {
        pid_t pid;
        int error = (i ? posix_spawn : old_spawn)(&pid, "./script", NULL, NULL, (char *[]){"script", NULL}, environ);
        printf("spawn %d\n", error);
        if (!error)
            print_status(pid);
    }
    unlink("script");
}

static void old_timer(void)
{
    int ids[2] = {-1, -1};
    printf("create %d\n", old_timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_NONE}, ids));
    printf("untouched %d\n", ids[1]);
    printf("delete %d\n", old_timer_delete(ids[0]));
}

static void old_condition(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition;
    memset(&condition, 0x5a, sizeof condition);
    old_cond_init(&condition, NULL);
    pthread_mutex_lock(&mutex);
    printf("wait %d\n", old_cond_timedwait(&condition, &mutex, &(struct timespec){1, 0}));
    printf("untouched %x\n", ((unsigned *)&condition)[8]);
    printf("destroy %d\n", old_cond_destroy(&condition));
}

static void *early_block;

static void allocate_early(void)
{
    early_block = calloc(10, 10);
}
__attribute__((used, section(".preinit_array"))) static void (*const early)(void) = allocate_early;

static void allocate_late(void *block)
{
    free(realloc(block, 1000));
    work(NULL);
    puts("late");
}

static void after_exit(void)
{
    allocate_late(early_block);
}

static void *leave_block(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, malloc(1));
    return NULL;
}

static void outside_main(void)
{
    pthread_key_t key;
    pthread_t thread;
    pthread_key_create(&key, allocate_late);
    pthread_create(&thread, NULL, leave_block, &key);
    pthread_join(thread, NULL);
    atexit(after_exit);
}

// Refuses with an error all that the program does not need.
static void sandbox(void)
{
#define ALLOW(name) BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)
    struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                   ALLOW(write),
                                   ALLOW(clock_gettime),
                                   ALLOW(exit_group),
                                   ALLOW(rt_sigreturn),
                                   BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof filter / sizeof *filter, filter}) ==
            0);
    plain();
}

static void deadly_sandbox(void)
{
    struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)), ALLOW(write),
                                   ALLOW(clock_gettime), ALLOW(exit_group),
                                   BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    require(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0,
                    &(struct sock_fprog){sizeof filter / sizeof *filter, filter}) == 0);
    plain();
}

static int compute(void *unused)
{
    spin(0.05);
    return unused == NULL;
}

static void raw_clone(void)
{
    static char stack[1 << 16];
    print_status(clone(compute, stack + sizeof stack, CLONE_VM, NULL));
    pid_t pid = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (pid == 0) {
        plain();
        work_in_child();
        exit(4);
    }
    print_status(pid);
}

static void raw_exec(void)
{
    work(NULL);
    syscall(SYS_execve, self, (char *[]){self, "plain", NULL}, environ);
}

static void closed_streams(void)
{
    int out = dup(STDOUT_FILENO);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        close(fd);
    work_in_thread();
    work_in_child();
    dprintf(out, "descriptor %d\n", open("/dev/null", O_RDONLY));
}

int main(int count, char **arguments)
{
#define CASE(name)  \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(plain),
                 CASE(cancellation),
                 CASE(vforks),
                 CASE(signal_descriptor),
                 CASE(raw_mask),
                 CASE(unblock),
                 CASE(raw_reset),
                 CASE(jumps),
                 CASE(no_descriptors),
                 CASE(little_memory),
                 CASE(no_file_size),
                 CASE(no_pending_signals),
                 CASE(no_processes),
                 CASE(full_stack),
                 CASE(small_stack_spawns),
                 CASE(spawn_versions),
                 CASE(old_timer),
                 CASE(old_condition),
                 CASE(outside_main),
                 CASE(sandbox),
                 CASE(deadly_sandbox),
                 CASE(raw_clone),
                 CASE(raw_exec),
                 CASE(closed_streams)};
    self = arguments[0];
    setvbuf(stdout, NULL, _IONBF, 0);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (count == 1)
            puts(cases[i].name);
        else if (strcmp(arguments[1], cases[i].name) == 0)
            cases[i].run();
    }
    return 0;
}
