// Every way in which stdio reaches the kernel.
#include "io/programs/counted.h"

#include <wchar.h>

static char data[20000];

FRAME static void characters(void)
{
    FILE *file = fopen("file", "w");
    for (int i = 0; i < 30000; i++)
        putc_unlocked('x', file);
    fprintf(file, "%d\n", 12345);
    fclose(file);
}

FRAME static void blocks(void)
{
    FILE *file = fopen("file", "r+");
    require(fread(data, 1, sizeof data, file) == sizeof data && fseek(file, 10, SEEK_SET) == 0);
    require(fwrite(data, 1, sizeof data, file) == sizeof data);
    fclose(file);
}

FRAME static void wide(void)
{
    FILE *file = fopen("wide", "w+");
    for (int i = 0; i < 3000; i++)
        fwprintf(file, L"%d ", i);
    rewind(file);
    while (fgetwc(file) != WEOF) {
    }
    fclose(file);
}

FRAME static void piped(void)
{
    FILE *from = popen("echo hello", "r"), *to = popen("cat >/dev/null; exit 3", "w");
    require(fgets(data, sizeof data, from) && fputs(data, to) >= 0);
    require(pclose(from) == 0 && pclose(to) == 3 << 8);
}

// A file in /proc cannot be mapped, so its stream falls back on reading.
FRAME static void mapped(void)
{
    FILE *file = fopen("file", "rm"), *unmappable = fopen("/proc/self/comm", "rm");
    require(getc(file) == 'x' && getc(unmappable) != EOF && fclose(file) == 0 && fclose(unmappable) == 0);
}

FRAME static void without_a_stream(void)
{
    int fd = creat("printed", 0600);
    require(dprintf(fd, "%9000d", 1) == 9000);
    close(fd);
}

FRAME static void in_memory(void)
{
    FILE *file = fmemopen(data, sizeof data, "w");
    fprintf(file, "%9000d", 1);
    fclose(file);
}

FRAME static void disk_full(void)
{
    FILE *file = fopen("/dev/full", "w");
    require(fputs("lost", file) >= 0 && fclose(file) == EOF);
}

FRAME static void leaves(void)
{
    fputs("unflushed", fopen("last", "w"));
    exit(0);
}

int main(void)
{
    AS_THE_KERNEL_COUNTS(characters);
    AS_THE_KERNEL_COUNTS(blocks);
    expect_count("blocks", "e.iowritebytes", sizeof data);
    AS_THE_KERNEL_COUNTS(wide);
    AS_THE_KERNEL_COUNTS(mapped);
    AS_THE_KERNEL_COUNTS(without_a_stream);
    piped();
    expect_count("piped", "i.ioreadbytes", 6);
    expect_count("piped", "i.iowritebytes", 6);
    in_memory();
    expect_count("in_memory", "i.iowritebytes", 0);
    disk_full();
    expect_count("disk_full", "i.iowritebytes", 0);
    expect_count("disk_full", "i.ioerrorcnt", 1);
    expect_count("leaves", "i.iowritebytes", 9);
    leaves();
}
