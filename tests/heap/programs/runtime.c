// What libc keeps for itself is no leak, and what it hands to the program is.
#include "blocks.h"

#include <aio.h>
#include <dirent.h>
#include <dlfcn.h>
#include <grp.h>
#include <iconv.h>
#include <libintl.h>
#include <locale.h>
#include <netdb.h>
#include <pwd.h>
#include <wchar.h>

static void do_nothing(void)
{
}

static void *idle(void *unused)
{
    return unused;
}

FRAME static void kept(void)
{
    char text[100];
    time_t now = time(NULL);
    pthread_t thread;
    struct addrinfo *addresses;
    setenv("TZ", "EST5EDT", 1);
    setlocale(LC_ALL, "C.UTF-8");
    bindtextdomain("none", "/none");
    textdomain("none");
    last = gettext(getenv("TZ"));
    strftime(text, sizeof text, "%c", localtime(&now));
    require(mbstowcs(NULL, text, 0) > 0);
    iconv_close(iconv_open("UTF-16", "ISO-8859-2"));
    freelocale(newlocale(LC_ALL_MASK, "C.utf8", NULL) ?: duplocale(LC_GLOBAL_LOCALE));
    last = strerror(12345);
    last = getpwuid(0);
    last = getgrnam("root");
    if (getaddrinfo("127.0.0.1", "ssh", &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &addresses) == 0)
        freeaddrinfo(addresses);
    for (int flags = 0; flags <= AI_ADDRCONFIG; flags += AI_ADDRCONFIG)
        if (getaddrinfo(NULL, "22", &(struct addrinfo){.ai_flags = flags}, &addresses) == 0)
            freeaddrinfo(addresses);
    fclose(fopen("/dev/null", "w,ccs=EUC-JP") ?: tmpfile());
    last = dlopen("libm.so.6", RTLD_NOW);
    last = dlopen("no such library", RTLD_NOW);
    for (int i = 0; i < 100; i++)
        atexit(do_nothing);
    pthread_create(&thread, NULL, idle, NULL);
    pthread_join(thread, NULL);
    last = getusershell();
    struct aiocb request = {.aio_fildes = STDIN_FILENO, .aio_buf = text, .aio_nbytes = 1};
    require(aio_read(&request) == 0);
    while (aio_suspend(&(const struct aiocb *){&request}, 1, NULL) != 0) {
    }
    ungetc(getchar(), stdin);
    ungetc('x', stdin);
    setvbuf(stderr, NULL, _IOFBF, 0);
    fwprintf(stderr, L"\n");
}

FRAME static void handed_over(void)
{
    char *text;
    last = strdup(tzname[0]);
    require(asprintf(&text, "%d", getpid()) > 0);
    last = realpath(".", NULL);
    last = opendir(".");
    last = iconv_open("UTF-8", "WCHAR_T");
    last = newlocale(LC_ALL_MASK, "C.UTF-8", NULL);
    FILE *file = fopen("/dev/null", "w");
    fputs("its buffer goes with it", file);
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_CANONNAME, .ai_socktype = SOCK_STREAM}, *addresses;
    require(getaddrinfo("127.0.0.1", "22", &hints, &addresses) == 0); // an address and a name
}

void *__libc_malloc(size_t size);
void __libc_free(void *block);

FRAME static void by_other_names(void)
{
    __libc_free(last = malloc(10));
    free(last = __libc_malloc(20));
}

FRAME static void empty(void)
{
    last = malloc(0); // NOLINT(clang-analyzer-optin.portability.UnixAPI)
}

enum { VALUES = 1000, VALUE_SIZE = 1000, TREE_NODE_SIZE = 3 * sizeof(void *) };

FRAME static void set_again_and_again(void)
{
    char value[VALUE_SIZE];
    for (int i = 0; i < VALUES; i++) {
        snprintf(value, sizeof value, "%0*d", (int)(VALUE_SIZE - sizeof "COUNT="), i);
        setenv("COUNT", value, true);
    }
}

int main(void)
{
    kept();
    handed_over();
    empty();
    expect_within("empty", "i.heapleakcnt", 1, 0);
    by_other_names();
    expect_heap("by_other_names", 2, 30, 0);
    set_again_and_again();
    expect_within("set_again_and_again", "i.heapleakbytes", (VALUES - 1) * (VALUE_SIZE + TREE_NODE_SIZE), 0);
    expect_within("kept", "i.heapleakcnt", 0, 0);
    expect_within("handed_over", "i.heapleakcnt", 10, 0);
    expect_within("<Total>", "i.heapleakcnt", 11 + 2 * (VALUES - 1), 0);
    return 0;
}
