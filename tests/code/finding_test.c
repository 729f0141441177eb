// Sources and debug files that have moved, changed, or come later.
#include "code/suite.h"

// `warning` is NULL if there must be none.
static void assert_listing(const char *options, bool has_text, const char *warning)
{
    g_autoptr(json_object) report = test_report("%s -metrics e.heapallocbytes -source descend a.er", options);
    ck_assert_msg((strstr(json_object_get_string(report), "AFTER_RECURSION") != NULL) == has_text, "%s: %.1000s",
                  options, json_object_get_string(report));
    ck_assert_double_eq(column_sum(report, "e.heapallocbytes"), 5000);
    if (warning)
        assert_contains(warnings_of(report), warning);
    else
        ck_assert_str_eq(warnings_of(report), "[]");
}

START_TEST(moved_sources_are_found)
{
    ck_assert(build_hot("gcc -g -O2"));
    record_heap("");
    g_free(test_output("mkdir -p new stale && cp -r src new/code && mv src stale && sed -i 1d stale/src/hot.c"));
    assert_listing("", false, "src/hot.c was not found; say where it is with -pathmap");
    assert_listing("-pathmap $PWD/src/ new/code", true, NULL);
    assert_listing("-pathmap $PWD/sr new/cod", false, "was not found");
    assert_listing("-addpath stale", true, "stale/src/hot.c has changed since a.er was recorded");
    assert_listing("-setpath stale:new/code", true, NULL);
    test_write_file("paths.rc", "addpath new/code\n");
    assert_listing("-rc paths.rc", true, NULL);
}
END_TEST

START_TEST(archived_sources_outlast_edits)
{
    ck_assert(build_hot("gcc -g -O2"));
    record_heap("-a src");
    g_free(test_output("sed -i /AFTER_RECURSION/d src/hot.c"));
    assert_listing("", true, NULL);
    g_free(test_output("rm -r src hot"));
    assert_listing("", true, NULL);
    g_free(test_output("sed -i s/malloc/mallox/ a.er/sources/*[0-9]"));
    assert_listing("", false, "fails its checksum");
}
END_TEST

START_TEST(only_a_change_is_told)
{
    ck_assert(build_hot("gcc -g -O2"));
    record_heap("");
    g_free(test_output("touch -d tomorrow src/hot.c"));
    assert_listing("", true, NULL);
    g_free(test_output("sed -i '1i// new' src/hot.c && touch -d tomorrow src/hot.c"));
    assert_listing("", true, "has changed since a.er was recorded");
    record_heap("");
    assert_listing("", true, "is newer than hot");
}
END_TEST

START_TEST(the_compilers_md5_tells_a_change_before_the_recording)
{
    if (!build_hot("clang -gdwarf-5 -O1"))
        return;
    g_free(test_output("touch -d tomorrow src/hot.c"));
    record_heap("");
    assert_listing("", true, NULL);
    g_free(test_output("sed -i '1i// new' src/hot.c && touch -d yesterday src/hot.c"));
    record_heap("");
    assert_listing("", true, "has changed since hot was built");
}
END_TEST

START_TEST(fifos_and_devices_are_not_read)
{
    ck_assert(build_hot("gcc -g -O2 -gsplit-dwarf"));
    record_heap("");
    g_free(test_output("rm src/hot.c && mkfifo src/hot.c && for f in *.dwo; do rm $f && mkfifo $f; done"));
    assert_listing("", false, "src/hot.c is not a regular file");
    g_free(test_output("ln -sf /dev/zero src/hot.c && mkdir debug && mkfifo debug/hot.debug"));
    assert_listing("-debugdir debug", false, "src/hot.c is not a regular file");
}
END_TEST

// Each puts the debug information of ./full in ./debug.
static const char *const layouts[] = {
    ("id=$(readelf -n full | sed -n 's/.*Build ID: //p') && mkdir -p debug/.build-id/${id:0:2} && "
     "objcopy --only-keep-debug full debug/.build-id/${id:0:2}/${id:2}.debug"),
    "objcopy --only-keep-debug --compress-debug-sections full debug/any-name.sym",
    "cp full debug/hot",
    "objcopy --only-keep-debug full debug/hot.debug && rm -r hot a.er/archive",
};

START_TEST(debug_files_that_come_later_name_everything)
{
    ck_assert(build_hot("gcc -g -O2"));
    record_heap("");
    const char *views = "-metrics heapallocbytes -functions -lines -source blend -leaks a.er";
    g_autofree char *expected = test_output("analyze %s", views);
    g_free(test_output("cp hot full && strip hot && mkdir empty debug"));
    record_heap("");
    g_autoptr(json_object) unnamed = test_report("-debugdir empty a.er");
    ck_assert_ptr_null(test_row(unnamed, "descend"));
    assert_contains(warnings_of(unnamed), "-debugdir changed nothing");

    g_free(test_output("%s", layouts[_i]));
    g_autofree char *named = test_output("analyze -debugdir empty -debugdir debug %s", views);
    ck_assert_str_eq(named, expected);
    g_autoptr(json_object) late = test_report("-filters 'HSIZE > 500' -functions -debugdir debug -functions a.er");
    ck_assert_double_eq(test_cell(late, "main", "i.heapallocbytes"), 5000);
}
END_TEST

START_TEST(a_debug_link_serves_where_there_is_no_build_id)
{
    ck_assert(build_hot("gcc -g -O2 -Wl,--build-id=none"));
    g_free(test_output("mkdir debug other && objcopy --only-keep-debug hot debug/link.dbg && strip hot && "
                       "objcopy --add-gnu-debuglink=debug/link.dbg hot && gcc -g src/hot.c -o other/link.dbg"));
    record_heap("");
    g_autoptr(json_object) wrong = test_report("-debugdir other a.er");
    ck_assert_ptr_null(test_row(wrong, "descend"));
    assert_listing("-debugdir other -debugdir debug", true, NULL);
}
END_TEST

void add_finding_tests(Suite *suite)
{
    TCase *finding = test_case_new(suite, "finding");
    tcase_add_test(finding, moved_sources_are_found);
    tcase_add_test(finding, archived_sources_outlast_edits);
    tcase_add_test(finding, only_a_change_is_told);
    tcase_add_test(finding, the_compilers_md5_tells_a_change_before_the_recording);
    tcase_add_test(finding, fifos_and_devices_are_not_read);
    tcase_add_loop_test(finding, debug_files_that_come_later_name_everything, 0, G_N_ELEMENTS(layouts));
    tcase_add_test(finding, a_debug_link_serves_where_there_is_no_build_id);
}
