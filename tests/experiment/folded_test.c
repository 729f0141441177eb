#include "experiment/fixtures.h"

#include <math.h>

#define CLEAN "main;operator new(unsigned long) 30\nmain 0\n#private;main 7\n"

static const char *const variants[] = {
    CLEAN,
    "main;operator new(unsigned long) 30\r\nmain 0\r\n#private;main 7\r\n",
    "main;operator new(unsigned long) 30\rmain 0\r#private;main 7\r",
    "\xef\xbb\xbfmain;operator new(unsigned long) 30\nmain 0\n\xef\xbb\xbf#private;main 7",
    "\n  \n main ; operator new(unsigned long)\t 30 \n\nmain; 0\n#private;main 007\n\n",
    ("# captured in 2024\n#\n" CLEAN "#end\n"),
};

START_TEST(files_as_people_save_them_read_alike)
{
    test_write_file("stacks", variants[_i]);
    g_autoptr(RkDataset) dataset = open_dataset("stacks");
    assert_dump(dataset, RK_PACKET_HWC, "STACKID HWCINT", CLEAN);
    assert_no_warning(dataset);
}
END_TEST

static const struct {
    const char *command;
    const char *message;
} bad_files[] = {
    {"printf 'a;b 1\\r\\n\\r\\na;c\\r\\n'", "bad:3: the line ends in \"a;c\", not in a count"},
    {"printf 'a;b\\na;c 1\\n'", "bad:1: the line ends in \"a;b\""},
    {"printf 'a;b 1\\na -4\\n'", "bad:2: the line ends in \"-4\""},
    {"printf 'a 1 2\\n%.0s' {1..20000}; echo b 3", "bad:20001: the line has one count, but those before it have two"},
    {"printf 'a;b 1,5\\n'", "bad:1: the line ends in \"1,5\""},
    {"printf 'a;b 1e19\\n'", "bad:1: the counts add up to more"},
    {"printf 'a;b 1\\na \\033[2J\\n'", "\"\\033[2J\""},
    {"printf 'a 9223372036854775807\\nb 1\\n'", "bad:2: the counts add up to more"},
    {"printf 'a 1\\nb\\0c 1\\n'", "bad:2: the line holds a zero byte"},
    {"printf '\\xff\\xfea\\0 \\0001\\0'", "UTF-16"},
    {"echo a 1; head -c 17M /dev/zero | tr '\\0' x", "bad:2: the line is longer than the limit of 16 MiB"},
    {"true", "bad is empty; Reckon reads experiment directories made by collect or gprofng, perf.data"},
    {"echo", "bad is empty"},
    {"echo Dear reader", "bad is in no known format; Reckon reads"},
    {"printf '\\177ELF\\0\\0a 1\\n'", "bad is in no known format"},
};

START_TEST(a_bad_file_is_refused_with_its_place_and_cause)
{
    g_free(test_output("{ %s; } > bad", bad_files[_i].command));
    g_autofree char *message = refusal("bad");
    assert_contains(message, bad_files[_i].message);
}
END_TEST

START_TEST(two_counts_on_every_line_are_two_runs)
{
    test_write_file("both", "# from difffolded\r\nmain;work 10 30\r\nmain;gone  5\t0\r\nmain;pass 2 0 7");
    g_autoptr(RkDataset) dataset = open_dataset("both");
    assert_dump(dataset, RK_PACKET_HWC, "STACKID HWCINT", "main;work 30\nmain;pass 2 7\n");
    g_autoptr(json_object) later = test_report("-functions both"), compared = test_report("-compare delta both");
    assert_contains(json_object_to_json_string(later), "-compare on shows both");
    assert_contains(json_object_to_json_string(json_object_object_get(test_row(compared, "work"), "e.samples")),
                    "[ 10, 20 ]");
    assert_contains(json_object_to_json_string(test_row(compared, "gone")), "removed");

    test_write_file("one", "thread 1 30\nthread 2;main 5\n");
    g_autoptr(RkDataset) plain = open_dataset("one");
    assert_dump(plain, RK_PACKET_HWC, "STACKID HWCINT", "thread 1 30\nthread 2;main 5\n");
}
END_TEST

START_TEST(fractions_add_up_exactly_and_compare_with_whole_counts)
{
    shell("{ printf 'main;a 0.1\\n%.0s' {1..30}; echo 'main;b 2.5e-1'; echo 'main;b 31.0'; } > parts; echo 'main;b 30' "
          "> whole");
    g_autoptr(json_object) report = test_report("parts"), both = test_report("parts whole");
    ck_assert_double_eq(test_cell(report, "a", "e.samples"), 3);
    ck_assert_double_eq(test_cell(report, "main", "i.samples"), 34.25);
    ck_assert_double_eq(test_cell(both, "b", "e.samples"), 61.25);
    g_autoptr(json_object) compared = test_report("-compare delta whole parts");
    assert_contains(json_object_to_json_string(json_object_object_get(test_row(compared, "b"), "e.samples")),
                    "[ 30, 1.25 ]");
    g_autofree char *text = test_output("analyze -functions parts");
    assert_contains(text, "31.25");
}
END_TEST

START_TEST(equal_names_in_several_files_are_one_function)
{
    test_write_file("one", "main;parse 1\n");
    test_write_file("two", "parse;main 2\nmain;parse 3\n");
    g_autoptr(RkDataset) dataset = open_dataset("one two");
    assert_dump(dataset, RK_PACKET_HWC, "STACKID HWCINT HWCTAG EXPGRID THRID THRNAME",
                "main;parse 1 0 1 - ''\nparse;main 2 0 2 - ''\nmain;parse 3 0 2 - ''\n");
    size_t count;
    rk_catalog_functions(rk_dataset_catalog(dataset), &count);
    ck_assert_uint_eq(count, 2);
    ck_assert_str_eq(rk_dataset_counters(dataset, &count)->name, "samples");
    ck_assert_uint_eq(count, 1);
    ck_assert(rk_dataset_has_feature(dataset, "hwc") && !rk_dataset_has_feature(dataset, "clock"));
    ck_assert(!rk_dataset_has_property(dataset, RK_PACKET_HWC, rk_schema_find("TSTAMP")));
    ck_assert(isnan(rk_dataset_summary(dataset).duration));
}
END_TEST

// The counts are noisy enough for the packets to outgrow memory and move to a temporary file.
START_TEST(a_large_file_reads_back_line_for_line)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < 300000; i++)
        g_string_append_printf(text, "main;f%d %u\n", g_rand_int_range(random, 0, 999), g_rand_int(random));
    test_write_file("large", text->str);
    g_autoptr(RkDataset) dataset = open_dataset("large");
    assert_dump(dataset, RK_PACKET_HWC, "STACKID HWCINT", text->str);
}
END_TEST

void add_folded_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "folded stacks");
    tcase_add_loop_test(tests, files_as_people_save_them_read_alike, 0, G_N_ELEMENTS(variants));
    tcase_add_loop_test(tests, a_bad_file_is_refused_with_its_place_and_cause, 0, G_N_ELEMENTS(bad_files));
    tcase_add_test(tests, two_counts_on_every_line_are_two_runs);
    tcase_add_test(tests, fractions_add_up_exactly_and_compare_with_whole_counts);
    tcase_add_test(tests, equal_names_in_several_files_are_one_function);
    tcase_add_test(tests, a_large_file_reads_back_line_for_line);
}
