// The database, as sqlite3 reads it.
#include "export/suite.h"

// A query as SmartPerf's users write it: samples by the names of their innermost frames.
#define BY_LEAF                                                                                                     \
    "FROM perf_sample s JOIN perf_callchain c USING (callchain_id) JOIN perf_files f ON f.file_id = c.file_id AND " \
    "f.serial_id = c.symbol_id JOIN data_dict d ON d.id = c.name JOIN perf_thread t USING (thread_id) JOIN "        \
    "perf_report r ON r.id = s.event_type_id WHERE c.depth = (SELECT max(depth) FROM perf_callchain WHERE "         \
    "callchain_id = s.callchain_id) AND d.data = f.symbol "

static bool export_database(const char *arguments)
{
    g_autoptr(TestRun) run = test_run("analyze %s -export sqlite:x.db", arguments);
    if (strstr(run->err, "built without SQLite")) {
        test_skip("analyze was built without SQLite");
        return false;
    }
    ck_assert_msg(run->status == 0, "%s", run->err);
    return has_program("sqlite3");
}

static char *query(const char *sql)
{
    test_write_file("query.sql", sql);
    return g_strchomp(test_output("sqlite3 -bail x.db < query.sql"));
}

static void assert_query(const char *sql, const char *expected)
{
    g_autofree char *answer = query(sql);
    ck_assert_msg(g_str_equal(answer, expected), "%s gave %s, not %s", sql, answer, expected);
}

static void assert_like_report(const char *sql, const char *arguments, const char *function, const char *column)
{
    g_autofree char *answer = query(sql);
    g_autoptr(json_object) report = test_report("-metrics %s %s a.er", column, arguments);
    ck_assert_double_gt(test_cell(report, function, column), 0);
    ck_assert_double_eq_tol(g_ascii_strtod(answer, NULL), test_cell(report, function, column), 1e-9);
}

START_TEST(names_and_metrics_of_ones_own_are_kept)
{
    write_awkward_stacks();
    if (!export_database("-define 'most = max(hwc: HWCINT)' -metrics most -filters 'HWCINT < 60' awkward.txt"))
        return;
    assert_query("PRAGMA integrity_check", "ok");
    assert_query("SELECT f.symbol, sum(event_count), report_value " BY_LEAF "GROUP BY 1 ORDER BY 2",
                 AWKWARD_NAME "|7|samples\nmain|8|samples\nleaf|25|samples");
    assert_query("SELECT name, exclusive, inclusive FROM function_metrics LEFT JOIN symbols ON id = symbol_id WHERE "
                 "metric = 'most' ORDER BY 1",
                 "|20.0|20.0\n" AWKWARD_NAME "|4.0|5.0\nleaf|20.0|20.0\nmain|8.0|20.0");
    assert_query("SELECT value FROM facts WHERE key = 'setting'", "Filter: HWCINT < 60");
}
END_TEST

START_TEST(packets_agree_with_the_program_and_the_reports)
{
    if (!record_relay() || !export_database("a.er"))
        return;
    assert_query(
        "SELECT count(*), sum(IONBYTE), substr(IOFNAME, -9) FROM io JOIN codes ON property = 'IOTYPE' AND value "
        "= IOTYPE WHERE name = 'WRITE'",
        "7|35|out \"1\";é");
    assert_query("SELECT count(*), name, line FROM heap JOIN stacks s ON s.id = STACKID JOIN symbols f ON f.id = "
                 "symbol_id WHERE HSIZE = 1000",
                 "7|main|58");
    assert_query("SELECT THRNAME FROM threads ORDER BY THRID", "program\nw\"ö;rk,er'");
    assert_like_report(
        "WITH RECURSIVE inside(id) AS (SELECT s.id FROM stacks s JOIN symbols f ON f.id = symbol_id WHERE "
        "name = 'descend' UNION SELECT s.id FROM stacks s JOIN inside i ON parent_id = i.id) SELECT "
        "sum(NTICK_USEC) / 1e6 FROM clock WHERE STACKID IN inside",
        "", "descend", "i.total");
    assert_like_report("SELECT sum(event_count) / 1e9 " BY_LEAF "AND symbol = 'spin' AND report_value = 'totalcpu'", "",
                       "spin", "e.totalcpu");
    assert_like_report("SELECT sum(event_count) / 1e9 FROM perf_sample", "", "<Total>", "e.total");

    // The filter drops the submitter's thread, but not its stack.
    export_database("-filters 'THRID == 2' a.er");
    assert_query("SELECT count(*) FROM io", "0");
    assert_like_report("SELECT sum(a.event_count) / 1e9 FROM perf_napi_async a JOIN perf_sample s ON s.id = "
                       "perf_sample_id AND s.callchain_id = callee_callchainid WHERE typeof(traceid) = 'text'",
                       "-filters TICKET", "<Total>", "e.total");
    assert_query(
        "SELECT DISTINCT data, caller_callchainid = callchain_id FROM perf_napi_async JOIN perf_callchain ON "
        "callchain_id IN (caller_callchainid, callee_callchainid) JOIN data_dict d ON d.id = name WHERE data IN "
        "('main', 'submit', 'serve') ORDER BY 1",
        "main|1\nserve|0\nsubmit|1");
}
END_TEST

START_TEST(a_label_may_be_spelt_like_a_property)
{
    if (!record_relay())
        return;
    g_free(test_output("analyze -metrics iowritebytes -export pprof:a.pb.gz a.er"));
    if (export_database("a.er a.pb.gz"))
        assert_query("SELECT sum(HWCINT), thread FROM hwc", "35|program");
}
END_TEST

void add_sqlite_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "sqlite");
    tcase_add_test(tests, names_and_metrics_of_ones_own_are_kept);
    tcase_add_test(tests, packets_agree_with_the_program_and_the_reports);
    tcase_add_test(tests, a_label_may_be_spelt_like_a_property);
}
