// The heap and I/O reports.

#include "experiment/write/writer.h"
#include "report/suite.h"
#include "support/programs.h"

#define MILLISECOND INT64_C(1000000)

enum { READ, WRITE, OPEN, OPEN_ERROR = 7 };
enum { CALLS = 200000, FILES = 1000 };

typedef struct {
    RkWriter *writer;
    uint32_t thread;
} Recording;

static Recording start_io(void)
{
    static const char *const names[] = {"STACKID", "IOTYPE", "IOFNAME", "IOVFD", "IONBYTE", "EVT_TIME"};
    const RkProperty *properties[G_N_ELEMENTS(names)];
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        properties[i] = rk_schema_find(names[i]);
    g_autofree char *made = rk_experiment_create("a.er", false, NULL);
    RkWriter *writer = rk_writer_new(made, 0, RK_ARCHIVE_OFF, NULL);
    rk_writer_add_feature(writer, "io");
    rk_writer_declare_packets(writer, RK_PACKET_IO, properties, G_N_ELEMENTS(names));
    uint32_t process = rk_writer_add_process(writer, &(RkProcessInfo){4321, 1, "copy", "./copy", 0});
    return (Recording){writer, rk_writer_add_thread(writer, process, 4321, "copy", 0)};
}

static void call(Recording *recording, const char *function, int type, const char *file, int opening, int64_t bytes,
                 int64_t time)
{
    RkWriter *writer = recording->writer;
    uint32_t root = rk_writer_stack(writer, 0, rk_writer_named_site(writer, "_start"));
    root = rk_writer_stack(writer, root, rk_writer_named_site(writer, "main"));
    uint32_t stack = rk_writer_stack(writer, root, rk_writer_named_site(writer, function));
    int64_t values[] = {stack, type, rk_writer_text(writer, file), opening, bytes, time};
    rk_writer_add_packet(writer, RK_PACKET_IO, 100 * MILLISECOND, recording->thread, values);
}

static void finish(Recording *recording)
{
    rk_writer_set_exit(recording->writer, 0);
    ck_assert(rk_writer_finish(recording->writer, 1000 * MILLISECOND, NULL, NULL));
    rk_writer_free(recording->writer);
}

static void write_copy(void)
{
    Recording recording = start_io();
    call(&recording, "load", OPEN, "in", 1, 0, MILLISECOND);
    call(&recording, "load", READ, "in", 1, 1024, 2 * MILLISECOND);
    call(&recording, "load", READ, "in", 2, 1025, 4 * MILLISECOND);
    call(&recording, "save", WRITE, "=out\x1b", 3, 10, 30 * MILLISECOND);
    call(&recording, "probe", OPEN_ERROR, "gone", 0, 0, 3 * MILLISECOND);
    finish(&recording);
}

static void assert_column(const char *arguments, const char *key, const char *expected)
{
    g_autoptr(json_object) report = test_report("%s a.er", arguments);
    g_autofree char *values = column_of(report, key);
    ck_assert_msg(strcmp(values, expected) == 0, "%s: %s is %.1000s, not %s", arguments, key, values, expected);
}

START_TEST(files_and_openings_are_ranked_by_time)
{
    write_copy();
    assert_column("-ioactivity", "name", "<Total> =out\x1b in gone");
    assert_column("-ioactivity", "iotime", "0.04 0.03 0.007 0.003");
    assert_column("-ioactivity", "ioreadbytes", "2049 0 2049 0");
    assert_column("-ioactivity", "ioerrorcnt", "1 0 0 1");
    assert_column("-iodetail", "opening", "null 3 2 0 1");
    assert_column("-iodetail", "pid", "null 4321 4321 4321 4321");
    assert_column("-iodetail", "ioreadbytes", "2049 0 1025 0 1024");
    assert_prints("analyze -printmode csv -metrics iowritebytes -limit 2 -ioactivity a.er",
                  "iowritebytes,name\r\n10,<Total>\r\n10,'=out\\x1b\r\n");
}
END_TEST

START_TEST(settings_apply_to_groups)
{
    write_copy();
    assert_column("-sort ioreadbytes -limit 2 -iocallstack", "name", "<Total> load");
    assert_column("-sort -name -iocallstack", "name", "<Total> save probe load");
    assert_column("-filters 'IONBYTE > 1024' -ioactivity", "ioreadbytes", "1025 1025");
    assert_column("-filters 'FNAME(\"probe\") SOME IN STACK' -ioactivity", "name", "<Total> gone");
    assert_column("-filters 0 -ioactivity", "name", "<Total>");
    assert_column("-define 'most = max(io: IONBYTE)' -metrics most -ioactivity", "most", "1025 1025 10 0");
    assert_column("-define 'mid = percentile(io: IOVFD, 50)' -metrics mid -ioactivity", "mid", "1 3 1 0");
    assert_column("-define 'ioreadbytes = 7' -ioactivity", "ioreadbytes", "2049 0 2049 0");
    assert_column("-metrics size -ioactivity", "iotime", "0.04 0.03 0.007 0.003");
}
END_TEST

START_TEST(stacks_go_from_the_innermost_frame)
{
    write_copy();
    assert_prints("analyze -metrics e.%ioreadcnt -limit 2 -iocallstack a.er",
                  "I/O by call stack, sorted by Read Count\n"
                  "\n"
                  "Read\n"
                  "Count       %  Stack\n"
                  "-------------  -------\n"
                  "    2  100.00  <Total>\n"
                  "\n"
                  "    2  100.00  load\n"
                  "    load\n"
                  "    main\n");
    assert_prints("analyze -printmode csv -metrics ioreadcnt -limit 2 -iocallstack a.er",
                  "ioreadcnt,name,stack\r\n2,<Total>,\r\n2,load,load; main; _start\r\n");
}
END_TEST

START_TEST(a_class_holds_its_bound)
{
    write_copy();
    assert_column("-filters 'IOTYPE == READ' -iostat", "name",
                  "<Total> up to 1 KiB up to 4 KiB <Total> up to 10 ms <Total> <Total> <Total> <Total>");
    assert_column("-iostat", "count", "2 1 1 2 2 1 1 1 1 1 1 1 1");
    assert_column("-iostat", "up_to", "null 1024 4096 null 0.01 null 16 null 0.1 null 0.001 null 0.01");
}
END_TEST

START_TEST(many_groups_in_many_chunks_match_a_plain_sum)
{
    Recording recording = start_io();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int64_t expected[FILES] = {0};
    char name[16];
    for (int i = 0; i < CALLS; i++) {
        int file = g_rand_int_range(random, 0, FILES), bytes = g_rand_int_range(random, 0, 1 << 30);
        g_snprintf(name, sizeof name, "f%d", file);
        call(&recording, "load", READ, name, file, bytes, 1);
        expected[file] += bytes;
    }
    finish(&recording);
    g_autoptr(json_object) report = test_report("-iodetail a.er");
    ck_assert_uint_eq(json_object_array_length(json_object_object_get(report, "rows")), FILES + 1);
    for (int file = 0; file < FILES; file++) {
        g_snprintf(name, sizeof name, "f%d", file);
        ck_assert_double_eq(test_cell(report, name, "ioreadbytes"), (double)expected[file]);
    }
}
END_TEST

static bool record_blocks(void)
{
    if (!build_program("gcc -g -O0", "report/programs/blocks.c"))
        return false;
    g_free(test_output("collect -o a.er -p off -H on ./program"));
    return true;
}

START_TEST(blocks_are_ranked_by_their_stacks)
{
    if (!record_blocks())
        return;
    assert_column("-allocs", "heapallocbytes", "1163736 1048576 100000 15000 160");
    assert_column("-allocs", "heapalloccnt", "1014 1 1000 3 10");
    assert_column("-leaks", "heapleakbytes", "15160 15000 160");
    assert_column("-sort heapleakcnt -leaks", "heapleakcnt", "13 10 3");
    assert_column("-heap", "heappeakbytes", "1063576 1048576 0 15000 0");
    assert_column("-leaks", "name", "<Total> take take");
    assert_column("-inline off -leaks", "name", "<Total> forget forget");
    assert_column("-limit 1 -functions", "i.heapleakbytes", "15160");

    g_autofree char *text = test_output("analyze -limit 2 -leaks a.er");
    ck_assert_msg(
        g_str_has_suffix(text, "    take at blocks.c:8\n    forget at blocks.c:22\n    main at blocks.c:28\n"), "%s",
        text);
    g_autoptr(json_object) report = test_report("-leaks a.er");
    json_object *frame = json_object_array_get_idx(json_object_object_get(test_row(report, "take"), "stack"), 1);
    ck_assert_str_eq(json_object_get_string(json_object_object_get(frame, "function")), "forget");
    ck_assert(g_str_has_suffix(json_object_get_string(json_object_object_get(frame, "file")), "/blocks.c"));
    ck_assert_int_eq(json_object_get_int(json_object_object_get(frame, "line")), 22);
}
END_TEST

START_TEST(the_peak_and_the_sizes_are_the_programs)
{
    if (!record_blocks())
        return;
    assert_column("-heapstat", "section",
                  "peak allocations allocations allocations allocations allocations leaks leaks leaks");
    assert_column("-heapstat", "bytes", "1063576 1163736 160 100000 15000 1048576 15160 160 15000");
    assert_column("-heapstat", "count", "null 1014 10 1000 3 1 13 10 3");
    assert_column("-filters 0 -heapstat", "count", "0 0");

    g_autoptr(json_object) report = test_report("-heapstat a.er");
    json_object *peak = json_object_array_get_idx(json_object_object_get(report, "rows"), 0);
    g_autoptr(json_object) truth = test_report("-define 'at = max(heap: TSTAMP where ALLOCATED && HSIZE == 1MiB)' "
                                               "-define 'pid = max(heap: PID)' -metrics e.at:e.pid a.er");
    ck_assert_double_eq(json_object_get_double(json_object_object_get(peak, "time")),
                        test_cell(truth, "<Total>", "e.at"));
    ck_assert_double_eq(json_object_get_double(json_object_object_get(peak, "pid")),
                        test_cell(truth, "<Total>", "e.pid"));
}
END_TEST

START_TEST(estimates_are_called_so)
{
    if (!record_blocks())
        return;
    g_autofree char *exact = test_output("analyze -leaks -heapstat a.er");
    ck_assert_ptr_null(strstr(exact, "estimates"));
    g_free(test_output("collect -o b.er -p off -H sample ./program"));
    assert_prints("analyze -allocs -leaks -heap -heapstat b.er | grep -c estimates", "4\n");
}
END_TEST

START_TEST(a_row_is_named_after_the_programs_own_function)
{
    test_write_file("copy.c", "#include <string.h>\nint main(int count, char **words) { return !strdup(words[0]); }\n");
    g_free(test_output("cc copy.c -o copy && collect -o a.er -p off -H on ./copy"));
    assert_column("-leaks", "name", "<Total> main");
    g_autofree char *text = test_output("analyze -leaks a.er");
    assert_contains(text, "strdup");
}
END_TEST

START_TEST(a_report_without_its_data_names_the_option)
{
    write_app();
    static const char *const views[] = {"allocs",     "leaks",    "heap",        "heapstat",
                                        "ioactivity", "iodetail", "iocallstack", "iostat"};
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        g_autofree char *command = g_strdup_printf("analyze -%s app.folded", views[i]);
        assert_refused(command, g_str_has_prefix(views[i], "io") ? "collect -i on" : "collect -H on");
    }
}
END_TEST

void add_trace_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "traces");
    tcase_add_test(tests, files_and_openings_are_ranked_by_time);
    tcase_add_test(tests, settings_apply_to_groups);
    tcase_add_test(tests, stacks_go_from_the_innermost_frame);
    tcase_add_test(tests, a_class_holds_its_bound);
    tcase_add_test(tests, many_groups_in_many_chunks_match_a_plain_sum);
    tcase_add_test(tests, blocks_are_ranked_by_their_stacks);
    tcase_add_test(tests, the_peak_and_the_sizes_are_the_programs);
    tcase_add_test(tests, estimates_are_called_so);
    tcase_add_test(tests, a_row_is_named_after_the_programs_own_function);
    tcase_add_test(tests, a_report_without_its_data_names_the_option);
}
