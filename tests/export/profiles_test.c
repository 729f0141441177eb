// The formats of weighted stacks, as their own readers and ours see them.
#include "export/suite.h"

// Where scripts/test puts it.
#define SPEEDSCOPE "build/peers/node_modules/speedscope/dist/release/index.html"

static void assert_line(const char *text, const char *pattern, const char *name)
{
    g_autofree char *escaped = g_regex_escape_string(name, -1), *line = g_strconcat(pattern, escaped, NULL);
    ck_assert_msg(g_regex_match_simple(line, text, G_REGEX_MULTILINE, 0), "no %s in: %.1500s", line, text);
}

START_TEST(awkward_names_come_back)
{
    write_awkward_stacks();
    g_free(test_output("analyze -export pprof:a.pb.gz awkward.txt && analyze -export folded:b.txt a.pb.gz"));
    g_autoptr(json_object) report = test_report("-metrics samples b.txt");
    ck_assert_double_eq(test_cell(report, AWKWARD_NAME, "e.samples"), 7);
    ck_assert_double_eq(test_cell(report, AWKWARD_NAME, "i.samples"), 12);
    g_free(test_output("diff <(sort awkward.txt) <(sort b.txt)"));

    test_write_file("bytes.txt", "main;a\xff\x1b[2J 1\n");
    g_autofree char *spelt = test_output("analyze -export speedscope:s.json -export folded:- bytes.txt");
    ck_assert_str_eq(spelt, "main;a\\xff\\x1b[2J 1\n");
    json_object_put(read_json("s.json"));
}
END_TEST

START_TEST(a_recording_comes_back_through_pprof_under_each_setting)
{
    static const char *const settings[] = {"", "-inline off", "-filters 'THRID == 1 && FNAME(\"main\") SOME IN STACK'",
                                           "-skip '^descend$' -object_hide libc.so.6 -async off"};
    static const char define[] = "-define 'big = sum(heap: HSIZE where HSIZE >= 1000) unit bytes'";
    const char *metrics = "total:user:big:iowritecnt";
    if (!record_relay())
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        g_autofree char *original = g_strdup_printf("%s %s a.er", define, settings[i]);
        g_free(test_output("analyze -metrics %s %s -export pprof:a.pb.gz", metrics, original));
        // An exported stack ends at a traced call's caller, as one of lines does.
        assert_same_functions("total:user:e.big:e.iowritecnt", original, "a.pb.gz");
        if (i == 0)
            assert_same_functions("big:iowritecnt", "-define 'big = sum(heap: HSIZE where HSIZE >= 1000)' -lines a.er",
                                  "-lines a.pb.gz");
    }
    g_free(test_output("analyze -metrics total -export pprof:a.pb.gz -export folded:a.txt a.er"));
    assert_same_functions("total", "-filters 'THRID == 2' a.er", "-filters 'thread =~ \"rk,er\"' a.pb.gz");
    assert_same_functions("total", "a.er", "-define 'total = samples / 1e9' a.txt");
    assert_same_functions("total", "-lines a.er", "-lines a.pb.gz");
}
END_TEST

START_TEST(metrics_that_do_not_fit_are_told_of)
{
    test_write_file("a.txt", "a 1\nb 1\nc 1\n");
    const char *analyze = "analyze -define 'third = samples / 3' -define 'most = max(hwc: HWCINT)' -define 'less = "
                          "-samples' -metrics";
    g_autoptr(TestRun) ratio = test_run("%s most -export pprof:x a.txt", analyze);
    ck_assert_int_eq(ratio->status, 2);
    assert_contains(ratio->err, "`most` does not add up");
    g_autoptr(TestRun) negative = test_run("%s less -export callgrind:x a.txt", analyze);
    ck_assert_int_eq(negative->status, 2);
    assert_contains(negative->err, "`less` is negative");

    g_autoptr(TestRun) scaled = test_run("%s most:third:samples -export folded:x a.txt", analyze);
    assert_contains(scaled->err, "folded leaves it out");
    assert_contains(scaled->err, "it has `third` and not `samples`");
    assert_contains(scaled->err, "`third` is written in billionths");
    g_autoptr(json_object) whole = test_report("-metrics samples x");
    ck_assert_double_eq(test_cell(whole, "<Total>", "e.samples"), 1e9);
    g_autofree char *sorted = test_output("%s third:samples -sort samples -export folded:- a.txt", analyze);
    ck_assert_str_eq(sorted, "a 1\nb 1\nc 1\n");
}
END_TEST

START_TEST(pprof_reads_ours)
{
    write_awkward_stacks();
    if (!has_program("go") || !record_relay())
        return;
    g_autofree char *named = test_output("analyze -export pprof:x awkward.txt && " GO " tool pprof -top x 2>&1");
    assert_line(named, "^ +7 +\\S+ +\\S+ +12 +12.00% +", AWKWARD_NAME "\n");
    g_autofree char *bytes = test_output("analyze -metrics iowritebytes:total -export pprof:x a.er && " GO
                                         " tool pprof -top -lines -tagfocus=thread=program x 2>&1");
    assert_line(bytes, "^ +35B +100% .* main .*", "relay.c:59\n");
    g_autofree char *times = test_output(GO " tool pprof -top -sample_index=total -unit=us x");
    g_autoptr(json_object) report = test_report("-metrics i.total a.er");
    g_autofree char *spin = g_strdup_printf(" %.0fus +\\S+ +", test_cell(report, "spin", "i.total") * 1e6);
    assert_line(times, spin, "spin (inline)");
}
END_TEST

START_TEST(callgrind_annotate_reads_ours)
{
    write_awkward_stacks();
    if (!has_program("callgrind_annotate") || !record_relay())
        return;
    const char *annotate = "callgrind_annotate --threshold=100 --show-percs=no";
    g_autoptr(TestRun) own = test_run("analyze -export callgrind:x awkward.txt && %s x", annotate);
    ck_assert_str_eq(own->err, "");
    assert_line(own->out, "^ *100 +", "PROGRAM TOTALS");
    assert_line(own->out, "^ *7 +", "???:" AWKWARD_NAME " [");
    g_autofree char *inclusive = test_output("%s --inclusive=yes x", annotate);
    assert_line(inclusive, "^ *12 +", "???:" AWKWARD_NAME " [");
    assert_line(inclusive, "^ *37 +", "???:leaf");
    assert_line(inclusive, "^ *100 +", "???:main");
    g_autofree char *lines =
        test_output("analyze -metrics iowritebytes:iowritecnt -export callgrind:x a.er && %s x", annotate);
    assert_line(lines, "^ *35 +7 +", "sink += write(");
}
END_TEST

START_TEST(speedscope_has_a_profile_for_each_metric)
{
    write_awkward_stacks();
    g_free(test_output("analyze -define 'half = samples / 2' -metrics samples:half -export speedscope:x awkward.txt"));
    g_autoptr(json_object) file = read_json("x");
    json_object *frames = json_object_object_get(json_object_object_get(file, "shared"), "frames");
    json_object *half = json_object_array_get_idx(json_object_object_get(file, "profiles"), 1);
    ck_assert_str_eq(text_of(half, "name"), "half");
    ck_assert_double_eq(number_member(half, "endValue"), 50);
    json_object *samples = json_object_object_get(half, "samples"), *weights = json_object_object_get(half, "weights");
    ck_assert_uint_eq(json_object_array_length(samples), json_object_array_length(weights));
    double own = 0;
    for (size_t i = 0; i < json_object_array_length(samples); i++) {
        json_object *stack = json_object_array_get_idx(samples, i);
        int leaf = json_object_get_int(json_object_array_get_idx(stack, json_object_array_length(stack) - 1));
        if (g_str_equal(text_of(json_object_array_get_idx(frames, leaf), "name"), AWKWARD_NAME))
            own += json_object_get_double(json_object_array_get_idx(weights, i));
    }
    ck_assert_double_eq(own, 3.5);
}
END_TEST

// Its sandwich view is a table of text: total, self and name.
START_TEST(speedscope_reads_ours)
{
    g_autofree char *page = test_source_path(SPEEDSCOPE);
    if (!g_file_test(page, G_FILE_TEST_EXISTS)) {
        test_skip("speedscope is not installed; scripts/test fetches it with npm");
        return;
    }
    if (!has_program("chromium"))
        return;
    write_awkward_stacks();
    g_autofree char *shown = test_output(
        "analyze -export speedscope:x awkward.txt && "
        "echo \"speedscope.loadFileFromBase64('x.speedscope.json', '$(base64 -w0 x)')\" > load.js && "
        "chromium --headless $( ((EUID)) || echo --no-sandbox) --user-data-dir=browser --no-first-run --disable-quic "
        "--disable-background-networking --disable-component-update --disable-sync --enable-unsafe-swiftshader "
        "--virtual-time-budget=5000 --dump-dom \"file://%s#localProfilePath=$PWD/load.js&view=sandwich\" | "
        "sed 's/<[^>]*>/ /g; s/&lt;/</g; s/&gt;/>/g'",
        page);
    assert_line(shown, " 12 \\(12%\\) +7 \\(7.0%\\) +", AWKWARD_NAME);
}
END_TEST

void add_profile_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "profiles");
    tcase_add_test(tests, awkward_names_come_back);
    tcase_add_test(tests, a_recording_comes_back_through_pprof_under_each_setting);
    tcase_add_test(tests, metrics_that_do_not_fit_are_told_of);
    tcase_add_test(tests, pprof_reads_ours);
    tcase_add_test(tests, callgrind_annotate_reads_ours);
    tcase_add_test(tests, speedscope_has_a_profile_for_each_metric);
    tcase_add_test(test_case_new(suite, "browser"), speedscope_reads_ours);
}
