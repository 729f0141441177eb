// Each function writes to one file. A line of output gives the function, and a pattern for that file's name.
#include "support/measure.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#define WRITER(function, pattern)        \
    FRAME static void function(int fd)   \
    {                                    \
        require(write(fd, "x", 1) == 1); \
    }                                    \
    static const char *function##_line __attribute__((used, section("lines"))) = #function " " pattern

extern const char *__start_lines[], *__stop_lines[];

WRITER(plain, "^/.*/first$");
WRITER(duplicated, "/first$");
WRITER(replaced, "/second$");
WRITER(forked, "/first$");
WRITER(after_exec, "/first$");
WRITER(in_vfork_child, "/second$");
WRITER(after_vfork, "/first$");
WRITER(reused, "/unseen$");
WRITER(replaced_unseen, "/second$");
WRITER(reopened, "/reopened$");
WRITER(deleted, "/gone$");
WRITER(long_named, "/0{250}/0{250}$");
WRITER(high_numbered, "/first$");
WRITER(to_pipe, "^<pipe>$");
WRITER(to_standard_error, "^<stderr>$");
WRITER(to_pair, "^<unix socket>$");
WRITER(unix_client, "^<unix to door>$");
WRITER(unix_server, "^<unix on door>$");
WRITER(tcp_client, "^<tcp to 127.0.0.1:[0-9]+>$");
WRITER(tcp_server, "^<tcp on 127.0.0.1:[0-9]+>$");

static int make(const char *name)
{
    return open(name, O_WRONLY | O_CREAT, 0600);
}

// libc knows nothing of this call.
static long unseen(long number, long a, long b, long c)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
    return number;
}

static void reuse(int fd)
{
    require(unseen(SYS_open, (long)"unseen", O_WRONLY | O_CREAT, 0600) == fd);
    reused(fd);
    close(fd);
}

static void close_in_every_way(void)
{
    int fd = make("old");
#if __GLIBC_PREREQ(2, 34)
    close_range(fd, fd, 0);
    reuse(fd);
    closefrom(make("old"));
#else
    close(fd);
#endif
    reuse(fd);
    syscall(SYS_close, make("old"));
    reuse(fd);
    fclose(fdopen(make("old"), "w"));
    reuse(fd);
    closedir(fdopendir(open(".", O_RDONLY)));
    reuse(fd);
    FILE *pipe = popen("echo", "r");
    require(fileno(pipe) == fd && getc(pipe) == '\n' && pclose(pipe) == 0);
    reuse(fd);
    require(!freopen("no/such", "r", fopen("old", "r")));
    reuse(fd);
}

static void through_children(int first, int second)
{
    if (fork() == 0) {
        forked(first);
        dup2(first, 50);
        execl("./program", "program", "again", NULL);
        _exit(1);
    }
    wait(NULL);
    // NOLINTBEGIN(clang-analyzer-unix.Vfork): shells and Python do the same
    if (vfork() == 0) {
        dup2(second, first);
        in_vfork_child(first);
        close(first);
        _exit(0);
    }
    // NOLINTEND(clang-analyzer-unix.Vfork)
    wait(NULL);
    after_vfork(first);
}

static void talk(struct sockaddr *address, socklen_t size, void (*client)(int), void (*server)(int))
{
    int listener = socket(address->sa_family, SOCK_STREAM, 0), caller = socket(address->sa_family, SOCK_STREAM, 0);
    require(bind(listener, address, size) == 0 && listen(listener, 1) == 0);
    require(getsockname(listener, address, &size) == 0 && connect(caller, address, size) == 0);
    client(caller);
    server(accept(listener, NULL, NULL));
}

static void without_paths(void)
{
    int fds[2];
    require(pipe(fds) == 0);
    to_pipe(fds[1]);
    to_standard_error(STDERR_FILENO);
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0);
    to_pair(fds[0]);
    struct sockaddr_un door = {AF_UNIX, "door"};
    talk((struct sockaddr *)&door, sizeof door, unix_client, unix_server);
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    talk((struct sockaddr *)&loopback, sizeof loopback, tcp_client, tcp_server);
}

static void with_odd_paths(void)
{
    int fd = (int)unseen(SYS_open, (long)"gone", O_WRONLY | O_CREAT, 0600);
    unlink("gone");
    deleted(fd);
    char name[251];
    snprintf(name, sizeof name, "%0250d", 0);
    mkdir(name, 0700);
    long_named(openat(open(name, O_RDONLY), name, O_WRONLY | O_CREAT, 0600));
    reopened(fileno(freopen("reopened", "a", fopen("old", "w"))));
    require(open("no/such/file", O_RDONLY) < 0);
}

int main(int count, char **arguments __attribute__((unused)))
{
    if (count > 1) {
        after_exec(50);
        return 0;
    }
    int first = make("first"), second = make("second"), copy = dup(first);
    plain(first);
    duplicated(copy);
    replaced(dup2(second, copy));
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    high_numbered(fcntl(first, F_DUPFD, limit.rlim_cur > 3000 ? 3000 : 300));
    through_children(first, second);
    close_in_every_way();
    without_paths();
    with_odd_paths();
    unseen(SYS_dup2, second, first, 0);
    usleep(20000); // outlasts RK_IO_TRUST_MILLISECONDS
    replaced_unseen(first);
    for (const char **line = __start_lines; line < __stop_lines; line++)
        puts(*line);
    return 0;
}
