// Writes an experiment with one packet at each of many addresses, spread evenly over a binary's code.
#include "experiment/write/writer.h"
#include "symbols/elf/elf_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

enum { MICROSECONDS = 1000, NANOSECONDS = 1000 * MICROSECONDS };

static void add_packets(RkWriter *writer, uint32_t object, const GElf_Shdr *code, uint64_t count)
{
    uint32_t process = rk_writer_add_process(writer, &(RkProcessInfo){1, 0, "sites", "sites", 0});
    RkClockPacket packet = {.thread = rk_writer_add_thread(writer, process, 1, "sites", 0), .syscall = -1, .ticks = 1};
    for (uint64_t i = 0; i < count; i++) {
        packet.time += NANOSECONDS;
        packet.microseconds = MICROSECONDS;
        packet.stack =
            rk_writer_stack(writer, 0, rk_writer_site(writer, object, code->sh_addr + i * code->sh_size / count));
        rk_writer_add_clock(writer, &packet);
    }
}

int main(int argc, char **argv)
{
    g_autoptr(RkElfFile) file = argc == 4 ? rk_elf_file_try(argv[2]) : NULL;
    GElf_Shdr code;
    if (!file || !rk_elf_section_named(file->elf, ".text", &code)) {
        fputs("usage: make-sites EXPERIMENT ELF-FILE ADDRESSES\n", stderr);
        return 2;
    }
    uint64_t count = strtoull(argv[3], NULL, 10);
    g_autoptr(GError) error = NULL;
    g_autofree char *path = g_canonicalize_filename(argv[2], NULL),
                    *experiment = rk_experiment_create(argv[1], true, &error);
    g_autoptr(RkWriter) writer = experiment ? rk_writer_new(experiment, 0, RK_ARCHIVE_OFF, &error) : NULL;
    if (writer) {
        rk_writer_add_feature(writer, "clock");
        rk_writer_add_feature(writer, "MSTATE.USER");
        add_packets(writer, rk_writer_add_object(writer, path, file->build_id, open(path, O_RDONLY | O_CLOEXEC)), &code,
                    count);
        rk_writer_set_exit(writer, 0);
        rk_writer_finish(writer, (int64_t)count * NANOSECONDS, NULL, &error);
    }
    if (error)
        fprintf(stderr, "make-sites: %s\n", error->message);
    return error ? 2 : 0;
}
