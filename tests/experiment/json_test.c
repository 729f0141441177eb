// speedscope's files and V8's, held to speedscope and to Node.js.
#include "experiment/fixtures.h"
#include "support/programs.h"

// Where scripts/test puts it.
#define SPEEDSCOPE "build/peers/node_modules/speedscope/dist/release/index.html"

// JSON is written here with ` for ".
#define FRAMES                                                                                                         \
    "{`shared`:{`frames`:[{`name`:`main`,`file`:`a.py`,`line`:3},{`name`:`work`},{`name`:`main`,`file`:`a.py`,`line`:" \
    "4}]},"
#define PROFILE(type, unit, rest) \
    "{`type`:`" type "`,`name`:`" type "`,`unit`:`" unit "`,`startValue`:0,`endValue`:100," rest "}"
#define PROFILES(list) FRAMES "`profiles`:[" list "]}"
#define SAMPLED(samples, weights) PROFILE("sampled", "seconds", "`samples`:[" samples "],`weights`:[" weights "]")
#define EVENTED(unit, events) PROFILE("evented", unit, "`events`:[" events "]")
#define EVENT(type, frame, at) "{`type`:`" #type "`,`frame`:" #frame ",`at`:" #at "}"
#define CALLS                                                                                                      \
    EVENT(O, 0, 0)                                                                                                 \
    "," EVENT(O, 1, 10) "," EVENT(O, 1, 15) "," EVENT(C, 1, 22) "," EVENT(C, 1, 40) "," EVENT(C, 0, 50) "," EVENT( \
        O, 1, 70) "," EVENT(C, 1, 100)
#define NODE(id, name, line, rest)                                                                      \
    "{`id`:" #id ",`callFrame`:{`functionName`:`" name "`,`url`:`file:///a%20b.js`,`lineNumber`:" #line \
    ",`columnNumber`:0}" rest "}"
#define V8(nodes, samples, deltas) \
    "{`nodes`:[" nodes "],`startTime`:5,`endTime`:905,`samples`:[" samples "],`timeDeltas`:[" deltas "]}"

static void write_json(const char *path, const char *text)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "`", '"');
    test_write_file(path, json);
}

START_TEST(profiles_of_one_unit_are_one_metric)
{
    static const char *const savings[] = {"cat", "gzip", "printf '\\xef\\xbb\\xbf '; sed 's/,/,\\r\\n/g'; echo"};
    write_json("plain", PROFILES(SAMPLED("[0,1],[2],[],[1]", "0.25,1e-3,2,0") "," EVENTED("milliseconds", CALLS)));
    g_free(test_output("{ %s; } < plain > saved", savings[_i]));
    g_autoptr(RkDataset) dataset = open_dataset("saved");
    assert_dump(dataset, RK_PACKET_HWC, "STACKID HWCINT HWCTAG",
                "main;work 250000000 0\nmain 1000000 0\n<Unknown> 2000000000 0\nmain 10000000 0\nmain;work 5000000 0\n"
                "main;work;work 7000000 0\nmain;work 18000000 0\nmain 10000000 0\nwork 30000000 0\n");
    g_autoptr(json_object) report = test_report("-metrics time -filters 'profile == \"evented\"' saved");
    ck_assert_double_eq_tol(test_cell(report, "work", "i.time"), 0.06, 1e-12);
}
END_TEST

START_TEST(an_export_comes_back_with_its_metrics)
{
    test_write_file("stacks", "main;a \"b\" 7\nmain 2\n");
    for (int i = 0; i < 2; i++)
        shell(
            "analyze -define 'half = samples / 2' -define 'wait = sum(hwc: HWCINT) unit ms' -metrics samples:half:wait "
            "-export speedscope:x stacks");
    g_autoptr(json_object) report = test_report("-metrics samples:half:wait x");
    ck_assert_double_eq(test_cell(report, "main", "i.samples"), 9);
    ck_assert_double_eq(test_cell(report, "a \"b\"", "e.half"), 3.5);
    ck_assert_double_eq_tol(test_cell(report, "main", "e.wait"), 0.002, 1e-12);

    write_json("foreign", PROFILES(SAMPLED("[0]", "1")));
    g_autoptr(TestRun) run = test_run("analyze -export speedscope:foreign stacks");
    assert_contains(run->err, "foreign holds a profile");
}
END_TEST

// Its sandwich view is a table of text: total, self and name.
START_TEST(events_weigh_what_speedscope_shows)
{
    g_autofree char *page = test_source_path(SPEEDSCOPE);
    if (!g_file_test(page, G_FILE_TEST_EXISTS)) {
        test_skip("speedscope is not installed; scripts/test fetches it with npm");
        return;
    }
    if (!has_program("chromium"))
        return;
    write_json("x", PROFILES(EVENTED("none", CALLS)));
    g_autofree char *shown = test_output(
        "echo \"speedscope.loadFileFromBase64('x.speedscope.json', '$(base64 -w0 x)')\" > load.js && "
        "chromium --headless $( ((EUID)) || echo --no-sandbox) --user-data-dir=browser --no-first-run --disable-quic "
        "--disable-background-networking --disable-component-update --disable-sync --enable-unsafe-swiftshader "
        "--host-resolver-rules='MAP * ~NOTFOUND' --virtual-time-budget=5000 "
        "--dump-dom \"file://%s#localProfilePath=$PWD/load.js&view=sandwich\" | sed 's/<[^>]*>/ /g; s/([0-9.]*%%)//g' "
        "| tr -s ' '",
        page);
    g_autoptr(json_object) report = test_report("x");
    for (const char *const *name = (const char *[]){"main", "work", NULL}; *name; name++) {
        g_autofree char *row = g_strdup_printf(" %g %g %s", test_cell(report, *name, "i.samples"),
                                               test_cell(report, *name, "e.samples"), *name);
        assert_contains(shown, row);
    }
}
END_TEST

START_TEST(a_sample_lasts_until_the_next_and_namesakes_stay_apart)
{
    write_json("p", V8(NODE(7, "get", 4, ",`parent`:3") "," NODE(1, "(root)", -1, ",`children`:[2,3]") "," NODE(
                           2, "get", 9, "") "," NODE(3, "", 0, ",`children`:[4]") "," NODE(4, "run", 1, ""),
                       "2,4,7,1", "100,300,-100,500"));
    g_autoptr(RkDataset) dataset = open_dataset("p");
    assert_dump(dataset, RK_PACKET_HWC, "STACKID TSTAMP HWCINT",
                "get:10:1 100000 200000\nget:10:1 100000 1\n"
                "(anonymous):1:1;get:5:1 300000 100000\n(anonymous):1:1;get:5:1 300000 1\n"
                "(anonymous):1:1;run 400000 400000\n(anonymous):1:1;run 400000 1\n(root) 800000 0\n(root) 800000 1\n");
    g_autoptr(json_object) report = test_report("p");
    ck_assert_str_eq(json_object_get_string(json_object_object_get(test_row(report, "run"), "file")), "/a b.js");
}
END_TEST

START_TEST(a_profile_of_node_has_the_sums_that_node_finds)
{
    if (!has_program("node"))
        return;
    test_write_file("app.js", "function hot() { let x = 1; for (let i = 0; i < 5e7; i++) x = x * 3 | 1; return x; }\n"
                              "function outer() { return hot() + 1; }\nouter();\n");
    test_write_file(
        "sum.js",
        "const p = JSON.parse(require('fs').readFileSync('p.cpuprofile'));\n"
        "const byId = new Map(p.nodes.map(n => [n.id, n]));\n"
        "const under = n => p.samples.filter(id => id == n.id).length +\n"
        "    (n.children ?? []).reduce((sum, id) => sum + under(byId.get(id)), 0);\n"
        "console.log(`${p.samples.length} ${under(p.nodes.find(n => n.callFrame.functionName == 'outer'))}`);\n");
    g_autofree char *expected = test_output("node --cpu-prof --cpu-prof-name=p.cpuprofile app.js && node sum.js");
    g_autoptr(json_object) report = test_report("-metrics samples:time p.cpuprofile");
    g_autofree char *found = g_strdup_printf("%.0f %.0f\n", test_cell(report, "<Total>", "e.samples"),
                                             test_cell(report, "outer", "i.samples"));
    ck_assert_str_eq(found, expected);
    ck_assert_double_gt(test_cell(report, "hot", "e.time"), 0);
}
END_TEST

static const char *const bad_files[][2] = {
    {FRAMES "\n`profiles`:[}", "bad:2: the JSON is faulty at offset"},
    {FRAMES "`profiles`:[", "bad is cut short"},
    {PROFILES(SAMPLED("", "")) "\n\n{}", "bad:3: the JSON is faulty"},
    {PROFILES(""), "with no profiles"},
    {PROFILES(SAMPLED("[0],[3]", "1,1")), "profiles[0].samples[1] is no list of the 3 frames' numbers"},
    {PROFILES(SAMPLED("[0]", "")), "samples and weights of one length"},
    {PROFILES(SAMPLED("[0]", "-1")), "profiles[0].weights[0] is negative"},
    {PROFILES(SAMPLED("[0],[0]", "9e9,9e9")), "add up to more than"},
    {PROFILES(EVENTED("parsecs", "")), "profiles[0].unit"},
    {PROFILES(EVENTED("none", EVENT(O, 0, 1))), "frames still open"},
    {PROFILES(EVENTED("none", EVENT(O, 0, 1) "," EVENT(C, 1, 2))), "events[1] closes a frame that is not"},
    {PROFILES(EVENTED("none", EVENT(O, 0, 2) "," EVENT(C, 0, 1))), "events[1] is earlier"},
    {V8(NODE(1, "a", 0, ",`children`:[2]") "," NODE(2, "b", 0, ",`children`:[1]"), "", ""), "form a cycle"},
    {V8(NODE(1, "a", 0, "") "," NODE(1, "b", 0, ""), "", ""), "nodes[1] has no id of its own"},
    {V8(NODE(1, "a", 0, ",`children`:[5]"), "", ""), "nodes[0].children[0] is no node"},
    {V8(NODE(1, "a", 0, ""), "1,2", "1,1"), "samples[1] is no node"},
    {V8(NODE(1, "a", 0, ""), "1", "null"), "timeDeltas[0] is no time"},
    {"{\n`version`: 1\n}", "bad is JSON of no known kind"},
};

START_TEST(a_bad_file_is_refused_with_its_place_and_cause)
{
    write_json("bad", bad_files[_i][0]);
    g_autofree char *message = refusal("bad");
    assert_contains(message, bad_files[_i][1]);
}
END_TEST

void add_json_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "JSON profiles");
    tcase_add_loop_test(tests, profiles_of_one_unit_are_one_metric, 0, 3);
    tcase_add_test(tests, an_export_comes_back_with_its_metrics);
    tcase_add_test(tests, events_weigh_what_speedscope_shows);
    tcase_add_test(tests, a_sample_lasts_until_the_next_and_namesakes_stay_apart);
    tcase_add_test(tests, a_profile_of_node_has_the_sums_that_node_finds);
    tcase_add_loop_test(tests, a_bad_file_is_refused_with_its_place_and_cause, 0, G_N_ELEMENTS(bad_files));
}
