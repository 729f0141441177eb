// Addresses keep their names whatever becomes of the program. `nm` and `readelf` supply the truth.
#include "experiment/fixtures.h"

#include <fcntl.h>
#include <inttypes.h>

#define UNNAMED "<Unknown> (<app>);<Unknown> (<app>)\n"

static void build(const char *leaf, const char *flags)
{
    g_autofree char *source = g_strdup_printf("int %s(int x) { return x * 3; }\n"
                                              "int main(int count, char **words) { return %s(count); }\n",
                                              leaf, leaf);
    test_write_file("app.c", source);
    g_free(test_output("rm -f app && gcc -g -Wl,--build-id %s app.c -o app", flags));
}

static uint64_t address_of(const char *symbol)
{
    g_autofree char *digits = test_output("nm app | sed -n 's/ T %s$//p'", symbol);
    return g_ascii_strtoull(digits, NULL, 16);
}

// One sample, in which `main` calls the function at `leaf`.
static RkWriter *record(const char *experiment, RkArchiveMode archive, uint64_t main, uint64_t leaf)
{
    uint32_t thread;
    RkWriter *writer = start_recording(experiment, archive, &thread);
    g_autofree char *path = g_canonicalize_filename("app", NULL);
    g_autofree char *build_id = test_output("readelf -n app | sed -n 's/.*Build ID: //p'");
    uint32_t object = rk_writer_add_object(writer, path, g_strchomp(build_id), open(path, O_RDONLY));
    uint32_t stack = rk_writer_stack(writer, 0, rk_writer_site(writer, object, main + 4));
    add_sample(writer, thread, rk_writer_stack(writer, stack, rk_writer_site(writer, object, leaf + 4)), 1);
    commit(writer, SECOND);
    return writer;
}

static RkWriter *record_work(const char *experiment, RkArchiveMode archive)
{
    return record(experiment, archive, address_of("main"), address_of("work"));
}

static void assert_reads(const char *paths, const char *stacks, const char *warning)
{
    g_autoptr(RkDataset) dataset = open_dataset(paths);
    assert_dump(dataset, RK_PACKET_CLOCK, "STACKID", stacks);
    g_autofree char *warnings = warnings_of(dataset);
    if (warning)
        assert_contains(warnings, warning);
    else
        ck_assert_ptr_null(strstr(warnings, "could not be named"));
}

START_TEST(a_finished_experiment_needs_neither_program_nor_archive)
{
    build("work", "");
    uint64_t entry = address_of("work");
    g_autoptr(RkWriter) writer = record_work("a.er", _i ? RK_ARCHIVE_OBJECTS : RK_ARCHIVE_OFF);
    build("other", "");
    finish(writer, SECOND);
    shell("rm -rf app a.er/archive && mv a.er moved.er");

    g_autoptr(RkDataset) dataset = open_dataset("moved.er");
    assert_dump(dataset, RK_PACKET_CLOCK, "STACKID", "main;work\n");
    assert_no_warning(dataset);
    const RkCatalog *catalog = rk_dataset_catalog(dataset);
    size_t count;
    const RkFrame *frame = &rk_catalog_frames(catalog, &count)[rk_catalog_sites(catalog, &count)[1].first_frame];
    ck_assert_uint_eq(rk_catalog_functions(catalog, &count)[frame->function].address, entry);
    ck_assert(g_str_has_suffix(rk_catalog_text(catalog, frame->file), "/app.c") && frame->line == 1);
}
END_TEST

START_TEST(an_unfinished_experiment_is_named_from_its_archive)
{
    build("work", _i ? "-Wl,--build-id=none" : "");
    rk_writer_free(record_work("a.er", RK_ARCHIVE_OBJECTS));
    build("other", "");
    assert_reads("a.er", "main;work\n", NULL);

    shell("sed -i s/work/evil/g a.er/archive/*[0-9]");
    assert_reads("a.er", UNNAMED, "fails its checksum");
}
END_TEST

START_TEST(the_original_is_used_only_while_it_is_the_same)
{
    const char *flags = _i ? "-Wl,--build-id=none" : "";
    build("work", flags);
    rk_writer_free(record_work("a.er", RK_ARCHIVE_OFF));
    assert_reads("a.er", "main;work\n", NULL);
    build("evil", flags);
    assert_reads("a.er", UNNAMED, "a.er: 2 addresses in /");
    shell("rm app && mkfifo app");
    assert_reads("a.er", UNNAMED, "could not be named");
}
END_TEST

START_TEST(a_program_overwritten_in_place_gives_no_wrong_names)
{
    build("evil", "");
    shell("mv app next");
    build("work", "");
    g_autoptr(RkWriter) writer = record_work("a.er", RK_ARCHIVE_OFF);
    shell("cat next > app");
    finish(writer, SECOND);
    assert_reads("a.er", UNNAMED, "could not be named");
}
END_TEST

START_TEST(stripped_functions_are_named_by_their_entries)
{
    build("work", "");
    uint64_t main = address_of("main"), work = address_of("work");
    shell("strip app");
    g_autoptr(RkWriter) writer = record("a.er", RK_ARCHIVE_OFF, main, work);
    finish(writer, SECOND);
    g_autofree char *expected =
        g_strdup_printf("<static>@0x%" PRIx64 " (<app>);<static>@0x%" PRIx64 " (<app>)\n", main, work);
    assert_reads("a.er", expected, NULL);
}
END_TEST

START_TEST(recordings_share_one_copy_of_each_object_and_source)
{
    build("work", "");
    g_autoptr(RkWriter) first = record_work("a.er", RK_ARCHIVE_SOURCES);
    g_autoptr(RkWriter) second = record_work("a.er", RK_ARCHIVE_SOURCES);
    finish(first, SECOND);
    finish(second, SECOND);
    shell("cmp app a.er/archive/*[0-9] && cmp app.c a.er/sources/*[0-9] && [ $(ls a.er/archive | wc -l) = 2 ]");
    assert_reads("a.er", "main;work\nmain;work\n", NULL);
    g_clear_pointer(&first, rk_writer_free);
    g_clear_pointer(&second, rk_writer_free);
    ck_assert(rk_experiment_remove("a.er", NULL));
}
END_TEST

START_TEST(a_build_id_cannot_lead_out_of_the_archive)
{
    build("work", "");
    rk_writer_free(record_work("good.er", RK_ARCHIVE_OBJECTS));
    g_autofree char *build_id =
        test_output("cd good.er/archive && printf %%s ../../good.er/archive/$(ls *[0-9] | cut -d- -f1)");
    uint32_t thread;
    g_autoptr(RkWriter) writer = start_recording("a.er", RK_ARCHIVE_OFF, &thread);
    uint32_t object = rk_writer_add_object(writer, "/gone/app", build_id, open("app", O_RDONLY));
    add_sample(writer, thread, rk_writer_stack(writer, 0, rk_writer_site(writer, object, address_of("work"))), 1);
    commit(writer, SECOND);
    shell("mkdir a.er/archive");
    assert_reads("a.er", "<Unknown> (<app>)\n", "the archive has no copy");
}
END_TEST

void add_names_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "names");
    tcase_add_loop_test(tests, a_finished_experiment_needs_neither_program_nor_archive, 0, 2);
    tcase_add_loop_test(tests, an_unfinished_experiment_is_named_from_its_archive, 0, 2);
    tcase_add_loop_test(tests, the_original_is_used_only_while_it_is_the_same, 0, 2);
    tcase_add_test(tests, a_program_overwritten_in_place_gives_no_wrong_names);
    tcase_add_test(tests, stripped_functions_are_named_by_their_entries);
    tcase_add_test(tests, recordings_share_one_copy_of_each_object_and_source);
    tcase_add_test(tests, a_build_id_cannot_lead_out_of_the_archive);
}
