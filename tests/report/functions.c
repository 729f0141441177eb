// Columns, order and values of the table of functions.

#include "report/suite.h"

#include <math.h>

static const struct {
    const char *list;
    const char *keys;
} lists[] = {
    {"default", "e.samples,e%samples,i.samples,i%samples,name"},
    {"samples", "e.samples,i.samples,name"},
    {".samples", "e.samples,i.samples,name"},
    {"ie+samples", "i.samples,e.samples,name"},
    {"e%.samples", "e.samples,e%samples,name"},
    {"i%samples:e.samples:e%samples", "i%samples,e.samples,e%samples,name"},
    {"name:i.samples", "name,i.samples"},
    {"e.samples:!name", "e.samples"},
    {"e.!samples:i.samples", "i.samples,name"},
    {"address:size", "address,size,name"},
    {"idea", "e.idea,i.idea,name"},
    {"' e.samples : i.idea '", "e.samples,i.idea,name"},
    {"i.hwc", "i.samples,name"},
    {"e.all", "e.samples,e.idea,size,address,name"},
    {"i%idea:i.any", "i%idea,i.samples,i.idea,size,address,name"},
};

START_TEST(a_metric_list_gives_its_columns_in_order)
{
    write_app();
    g_autofree char *out =
        test_output("analyze -define 'idea = 2 * samples' -printmode csv -metrics %s app.folded", lists[_i].list);
    out[strcspn(out, "\r")] = '\0';
    ck_assert_str_eq(out, lists[_i].keys);
}
END_TEST

static const struct {
    const char *commands;
    const char *names;
} orders[] = {
    {"", "<Total> scan add read main run"},
    {"-metrics i.samples", "<Total> main scan read add run"},
    {"-metrics i.samples:e.samples", "<Total> scan add read main run"},
    {"-metrics i.samples:e!samples", "<Total> scan add read main run"},
    {"-metrics size", "<Total> add main read run scan"},
    {"-sort i.samples", "<Total> main scan read add run"},
    {"-sort i%samples", "<Total> main scan read add run"},
    {"-sort i.any", "<Total> main scan read add run"},
    {"-sort samples", "<Total> scan add read main run"},
    {"-metrics i.samples -sort samples", "<Total> main scan read add run"},
    {"-metrics e.samples -sort i.samples", "<Total> main scan read add run"},
    {"-sort -e.samples", "<Total> main run read add scan"},
    {"-sort name", "<Total> add main read run scan"},
    {"-sort -name", "<Total> scan run read main add"},
    {"-sort name -sort default", "<Total> scan add read main run"},
    {"-sort name -functions -metrics samples -functions", "<Total> scan add read main run"},
    {"-define 'x = i.samples / e.samples' -sort x", "<Total> read add scan main run"},
    {"-define 'x = i.samples / e.samples' -sort -x", "<Total> scan add read main run"},
    {"-limit 1", "<Total>"},
    {"-limit 3", "<Total> scan add"},
    {"-limit 2 -limit 0", "<Total> scan add read main run"},
    {"-filters 'FNAME(\"read\") SOME IN STACK'", "<Total> scan read main"},
    {"-filters 'HWCINT > 1000'", "<Total>"},
    {"-filters 'HWCINT > 1000' -filters ''", "<Total> scan add read main run"},
};

START_TEST(settings_choose_and_order_the_rows)
{
    write_app();
    g_autoptr(json_object) report = test_report("%s app.folded", orders[_i].commands);
    g_autofree char *names = column_of(report, "name");
    ck_assert_str_eq(names, orders[_i].names);
}
END_TEST

START_TEST(percentages_are_of_the_filtered_total)
{
    write_app();
    g_autoptr(json_object) report = test_report("-filters 'HWCINT <= 50' app.folded");
    ck_assert_double_eq(test_cell(report, "<Total>", "e%samples"), 100);
    ck_assert_double_eq(test_cell(report, "scan", "e%samples"), 30);
    ck_assert_double_eq(test_cell(report, "run", "i%samples"), 80);
}
END_TEST

START_TEST(a_metric_that_does_not_add_up_has_no_percentage)
{
    write_app();
    g_autoptr(json_object) report = test_report("-define 'top = max(hwc: HWCINT)' -metrics i.%%top app.folded");
    ck_assert_double_eq(test_cell(report, "run", "i.top"), 50);
    ck_assert(isnan(test_cell(report, "run", "i%top")));
    assert_contains(json_object_get_string(json_object_object_get(report, "warnings")), "top does not add up");
}
END_TEST

START_TEST(experiments_are_summed)
{
    write_app();
    test_write_file("more.folded", "main;scan 7\n");
    g_autoptr(json_object) report = test_report("app.folded -metrics samples more.folded");
    ck_assert_double_eq(test_cell(report, "scan", "e.samples"), 137);
    ck_assert_double_eq(test_cell(report, "main", "i.samples"), 207);
}
END_TEST

START_TEST(names_come_in_three_styles)
{
    test_write_file("c.folded", "_ZN3geo4areaEd 2\n_ZN3geo4areaEi 1\n");
    assert_prints("analyze -metrics name -printmode , c.folded",
                  "\"name\"\n\"<Total>\"\n\"geo::area(double)\"\n\"geo::area(int)\"\n");
    assert_prints("analyze -metrics name -name mangled -printmode csv c.folded",
                  "name\r\n<Total>\r\n_ZN3geo4areaEd\r\n_ZN3geo4areaEi\r\n");
    assert_prints("analyze -metrics name -name short -printmode csv c.folded",
                  "name\r\n<Total>\r\ngeo::area [_ZN3geo4areaEd]\r\ngeo::area [_ZN3geo4areaEi]\r\n");
    g_autoptr(json_object) report = test_report("-name short c.folded");
    g_autofree char *names = column_of(report, "name"), *symbols = column_of(report, "symbol");
    ck_assert_str_eq(names, "<Total> geo::area geo::area");
    ck_assert_str_eq(symbols, "null _ZN3geo4areaEd _ZN3geo4areaEi");
}
END_TEST

void add_function_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "functions");
    tcase_add_loop_test(tests, a_metric_list_gives_its_columns_in_order, 0, G_N_ELEMENTS(lists));
    tcase_add_loop_test(tests, settings_choose_and_order_the_rows, 0, G_N_ELEMENTS(orders));
    tcase_add_test(tests, percentages_are_of_the_filtered_total);
    tcase_add_test(tests, a_metric_that_does_not_add_up_has_no_percentage);
    tcase_add_test(tests, experiments_are_summed);
    tcase_add_test(tests, names_come_in_three_styles);
}
