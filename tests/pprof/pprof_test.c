// Profiles that Go writes, against `go tool pprof`; and made-up ones for what Go never writes.
#include "experiment/import/pprof/profile.pb-c.h"
#include "support/programs.h"

#include <math.h>
#include <stdio.h>

static void assert_like_pprof(const char *file, const char *metric, const char *options, const char *filter)
{
    bool is_time = g_str_equal(metric, "cpu");
    g_autofree char *top =
        test_output(GO " tool pprof -top -symbolize=none -nodefraction=0 -sample_index=%s -unit=%s %s "
                       "%s | sed '1,/flat%%/d; s/ (\\(partial-\\)\\?inline)$//'",
                    metric, is_time ? "ms" : "B", options, file);
    g_autoptr(json_object) report = test_report("-filters '%s' -metrics %s -functions %s", filter, metric, file);
    g_autofree char *exclusive = g_strconcat("e.", metric, NULL), *inclusive = g_strconcat("i.", metric, NULL);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(top), "\n", -1);
    for (char **line = lines; *line; line++) {
        char flat[32], cumulative[32], name[256];
        ck_assert_int_eq(sscanf(*line, "%31s %*s %*s %31s %*s %255[^\n]", flat, cumulative, name), 3);
        double scale = is_time ? 1e3 : 1;
        ck_assert_msg(fabs(test_cell_or_zero(report, name, exclusive) * scale - g_strtod(flat, NULL)) < 0.01 &&
                          fabs(test_cell_or_zero(report, name, inclusive) * scale - g_strtod(cumulative, NULL)) < 0.01,
                      "%s of %s differs from: %s", metric, name, *line);
    }
    ck_assert_uint_gt(g_strv_length(lines), 1);
}

static double in_column(json_object *report, const char *name, const char *key, size_t column)
{
    return json_object_get_double(
        json_object_array_get_idx(json_object_object_get(test_row(report, name), key), column));
}

START_TEST(go_profiles_agree_with_pprof)
{
    if (!has_program("go"))
        return;
    g_free(test_output(GO " build -o work $RK_SOURCE_DIR/tests/pprof/programs/work.go && ./work"));
    assert_like_pprof("cpu.pprof", "cpu", "", "1");
    assert_like_pprof("cpu.pprof", "cpu", "-tagfocus=user=ann", "user == \"ann\" && thread == \"worker\"");
    assert_like_pprof("heap.pprof", "alloc_space", "", "1");
    assert_like_pprof("heap.pprof", "inuse_objects", "-tagfocus=bytes=8kb:", "bytes >= 8KiB");

    g_autoptr(json_object) heap = test_report("-define 'big = sum(hwc: HWCINT where bytes == 16KiB && HWCTAG == "
                                              "COUNTER(\"alloc_objects\"))' -metrics inuse_space:big heap.pprof");
    ck_assert_double_eq(test_cell(heap, "main.keep", "e.inuse_space"), 30 * 4096 + 7 * 16384);
    ck_assert_double_eq(test_cell(heap, "main.keep", "e.big"), 7);
    g_autofree char *chief =
        test_output("for file in cpu heap; do analyze -norc $file.pprof | sed -n '1s/.* /Type: /p'; done");
    g_autofree char *peers =
        test_output("for file in cpu heap; do " GO " tool pprof -top $file.pprof | grep ^Type; done");
    ck_assert_str_eq(chief, peers);
    g_autoptr(json_object) twice = test_report("-compare on -metrics e.cpu:e.samples cpu.pprof cpu.pprof");
    ck_assert_double_eq_tol(in_column(twice, "<Total>", "noise(e.cpu)", 1),
                            0.01 * 1.96 * sqrt(2 * in_column(twice, "<Total>", "e.samples", 0)), 1e-9);
    g_autoptr(json_object) routes = test_report("-metrics e.cpu -by http_route cpu.pprof");
    g_autoptr(json_object) ann = test_report("-metrics e.cpu -filters 'user == \"ann\"' -functions cpu.pprof");
    ck_assert_double_eq_tol(test_cell(routes, "/ann", "e.cpu"), test_cell(ann, "<Total>", "e.cpu"), 1e-9);
}
END_TEST

START_TEST(a_difference_has_percentages_of_its_base)
{
    if (!has_program("go"))
        return;
    g_free(test_output("printf 'main;f 25\\nmain;gone 50\\n' | analyze -export pprof:old.pb - && "
                       "printf 'main;f 50\\nmain;fresh 26\\n' | analyze -export pprof:new.pb - && " GO
                       " tool pprof -proto -output d.pb -diff_base old.pb new.pb"));
    assert_like_pprof("d.pb", "samples", "", "1");
    g_autoptr(json_object) difference = test_report("-metrics e.%%samples d.pb");
    ck_assert_double_eq_tol(test_cell(difference, "f", "e%samples"), 100.0 * 25 / 75, 1e-9);
    ck_assert_double_eq_tol(test_cell(difference, "gone", "e%samples"), 100.0 * -50 / 75, 1e-9);
    g_autofree char *others = test_output("analyze -summary -callers-callees -export svg:- d.pb");
    assert_contains(others, "gone -50, fresh +26, f +25");
    ck_assert_ptr_null(strstr(others, "2500"));
    g_autoptr(json_object) both = test_report("-compare on -metrics e.samples d.pb");
    ck_assert_double_eq(in_column(both, "f", "e.samples", 0), 25);
    ck_assert_double_eq(in_column(both, "f", "e.samples", 1), 50);
    ck_assert_double_eq(in_column(both, "<Total>", "e.samples", 1), 76);
}
END_TEST

// One sample of 5 ms, whose only location is a bare address in a mapping of `path`.
static void write_bare_profile(const char *path, const char *build_id, uint64_t offset)
{
    const char *words[] = {"", "wall", "milliseconds", path, build_id};
    ProtobufCBinaryData texts[G_N_ELEMENTS(words)];
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        texts[i] = (ProtobufCBinaryData){strlen(words[i]), (uint8_t *)words[i]};
    ProtobufCMessage base = PROTOBUF_C_MESSAGE_INIT(&rk_pprof__value_type__descriptor);
    RkPprof__ValueType type = {base, .type_text = 1, .unit_text = 2};
    base.descriptor = &rk_pprof__mapping__descriptor;
    RkPprof__Mapping mapping = {base, .id = 7, .start = 1ULL << 40, .path_text = 3, .build_id_text = 4};
    base.descriptor = &rk_pprof__location__descriptor;
    RkPprof__Location location = {base, .id = 9, .mapping_id = 7, .address = mapping.start + offset};
    base.descriptor = &rk_pprof__sample__descriptor;
    RkPprof__Sample sample = {base, 1, (uint64_t[]){9}, 1, (int64_t[]){5}, 0, NULL};
    base.descriptor = &rk_pprof__profile__descriptor;
    RkPprof__Profile profile = {
        base,
        .n_sample_types = 1,
        .sample_types = (RkPprof__ValueType *[]){&type},
        .n_samples = 1,
        .samples = (RkPprof__Sample *[]){&sample},
        .n_mappings = 1,
        .mappings = (RkPprof__Mapping *[]){&mapping},
        .n_locations = 1,
        .locations = (RkPprof__Location *[]){&location},
        .n_texts = G_N_ELEMENTS(texts),
        .texts = texts,
    };
    g_autofree uint8_t *bytes = g_malloc(rk_pprof__profile__get_packed_size(&profile));
    ck_assert(g_file_set_contents("bare", (char *)bytes, rk_pprof__profile__pack(&profile, bytes), NULL));
}

START_TEST(bare_addresses_are_named_by_the_same_build_only)
{
    const char *build = "echo 'int %s(void) { return 1; }' | cc -shared -x c - -o lib.so -Wl,--build-id=0x%s";
    g_free(test_output(build, "first", "aabbaabb"));
    g_autofree char *offset = test_output("nm lib.so | grep ' first$'");
    g_autofree char *path = g_canonicalize_filename("lib.so", NULL);
    write_bare_profile(path, "aabbaabb", g_ascii_strtoull(offset, NULL, 16));
    g_autoptr(json_object) named = test_report("-metrics wall bare");
    ck_assert_double_eq(test_cell(named, "first", "e.wall"), 0.005);
    g_autoptr(TestRun) clock = test_run("analyze -metrics totalcpu bare");
    assert_contains(clock->err, "this recording's `wall`");

    g_free(test_output("mkdir old && mv lib.so old"));
    g_free(test_output(build, "other", "ccddccdd"));
    g_autoptr(json_object) unnamed = test_report("-metrics wall bare");
    ck_assert_double_eq(test_cell(unnamed, "<Unknown> (<lib.so>)", "e.wall"), 0.005);
    assert_contains(json_object_to_json_string(unnamed), "could not be named");
    g_autoptr(json_object) found = test_report("-debugdir old -metrics wall -functions bare");
    ck_assert_double_eq(test_cell(found, "first", "e.wall"), 0.005);
}
END_TEST

START_TEST(a_padded_or_missing_build_id_still_finds_its_file)
{
#define SHORT_ID "00112233445566778899aabbccddeeff"
    g_free(test_output("mkdir moved debug && echo 'int first(void) { return 1; }' | "
                       "cc -g -shared -x c - -o moved/lib.so -Wl,--build-id=0x" SHORT_ID
                       " && cp moved/lib.so debug/any"));
    g_autofree char *offset = test_output("nm moved/lib.so | grep ' first$'");
    static const char *const ways[][2] = {{SHORT_ID "00000000", "-pathmap /nowhere moved"},
                                          {SHORT_ID "00000000", "-debugdir debug"},
                                          {"", "-pathmap /nowhere moved"},
                                          {"", "-debugdir moved"}};
    write_bare_profile("/nowhere/lib.so", ways[_i][0], g_ascii_strtoull(offset, NULL, 16));
    g_autoptr(json_object) report = test_report("%s -metrics wall -functions bare", ways[_i][1]);
    ck_assert_double_eq(test_cell(report, "first", "e.wall"), 0.005);
    ck_assert_int_eq(strstr(json_object_to_json_string(report), "has no build id") != NULL, !*ways[_i][0]);
}
END_TEST

START_TEST(a_cut_profile_warns_and_a_damaged_one_is_refused)
{
    write_bare_profile("[jit]", "aabbaabb", 16);
    g_autofree char *whole = test_output("analyze -norc bare 2>&1");
    g_autofree char *packed = test_output("gzip < bare | analyze -norc /dev/stdin 2>&1");
    ck_assert_str_eq(whole, packed);
    g_autoptr(json_object) cut = (g_free(test_output("head -c -2 bare > cut")), test_report("-metrics wall cut"));
    ck_assert_double_eq(test_cell(cut, "<Total>", "e.wall"), 0.005);
    assert_contains(json_object_to_json_string(cut), "cut short");
    g_autoptr(TestRun) huge = test_run("{ cat bare; printf '\\x32\\xff\\xff\\xff\\xff\\x7f'; } > huge; analyze huge");
    ck_assert_int_eq(huge->status, 2);
    assert_contains(huge->err, "larger than the limit");
    g_autoptr(TestRun) sum = test_run("{ gzip < bare | head -c -8; echo 1234567; } > sum; analyze sum");
    ck_assert_int_eq(sum->status, 2);
    assert_contains(sum->err, "sum is damaged");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("pprof");
    TCase *tests = test_case_new(suite, "pprof");
    tcase_add_test(tests, go_profiles_agree_with_pprof);
    tcase_add_test(tests, bare_addresses_are_named_by_the_same_build_only);
    tcase_add_test(tests, a_difference_has_percentages_of_its_base);
    tcase_add_loop_test(tests, a_padded_or_missing_build_id_still_finds_its_file, 0, 4);
    tcase_add_test(tests, a_cut_profile_warns_and_a_damaged_one_is_refused);
    return suite;
}
