// Waits for a mapped file to be read from the disk, a page at a time.
#include "support/measure.h"

#include <sys/mman.h>

enum { PAGE = 4096, PAGES = 2048 };

FRAME static void read_cold_file(int fd)
{
    for (double start = read_clock(CLOCK_MONOTONIC); read_clock(CLOCK_MONOTONIC) - start < 0.8;) {
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        volatile char *file = mmap(NULL, PAGE * PAGES, PROT_READ, MAP_PRIVATE, fd, 0);
        madvise((void *)file, PAGE * PAGES, MADV_RANDOM);
        for (int page = 0; page < PAGES; page += 2)
            require(file[page * PAGE] == 1);
        munmap((void *)file, PAGE * PAGES);
    }
}

int main(void)
{
    static const char page[PAGE] = {1};
    int fd = open("cold", O_RDWR | O_CREAT, 0600);
    for (int i = 0; i < PAGES; i++)
        require(write(fd, page, PAGE) == PAGE);
    fsync(fd);
    Account account = ACCOUNT_OF(read_cold_file(fd));
    expect("read_cold_file", "i.total", account.total);
    expect_within("read_cold_file", "i.datapfault", account.blocked, 0.03 + account.blocked / 4);
    return 0;
}
