// Comparison of runs, of groups of runs, and of parts of one.

#include "report/suite.h"

#include <math.h>

#define HEADING "#analyzer experiment group\n"

double compared_value(json_object *report, const char *name, const char *key, size_t group)
{
    json_object *array = json_object_object_get(test_row(report, name), key);
    ck_assert_msg(json_object_is_type(array, json_type_array) && group < json_object_array_length(array),
                  "%s has no %s in group %zu", name, key, group);
    json_object *value = json_object_array_get_idx(array, group);
    return value ? json_object_get_double(value) : NAN;
}

void write_app_change(void)
{
    write_app();
    test_write_file("new.folded", "main;read;scan 40\nmain;read 20\nmain;run;fresh 200\n");
}

static void assert_column(const char *arguments, const char *key, const char *expected)
{
    g_autoptr(json_object) report = test_report("%s", arguments);
    g_autofree char *column = column_of(report, key);
    g_autoptr(GString) tight = g_string_new(column);
    g_string_replace(tight, "[ ", "[", 0);
    g_string_replace(tight, " ]", "]", 0);
    ck_assert_str_eq(tight->str, expected);
}

START_TEST(modes_show_values_differences_or_ratios)
{
    write_app_change();
    const char *on = "-compare on -metrics e.samples app.folded new.folded";
    assert_column(on, "name", "<Total> scan add read fresh main run");
    assert_column(on, "e.samples", "[200, 260] [130, 40] [50, 0] [20, 20] [0, 200] [0, 0] [0, 0]");
    assert_column(on, "change", "null null removed null added null null");
    const char *delta = "-compare DELTA -metrics e.samples -limit 4 app.folded new.folded";
    assert_column(delta, "name", "<Total> fresh scan add");
    assert_column(delta, "e.samples", "[200, 60] [0, 200] [130, -90] [50, -50]");
    assert_column("-compare ratio -metrics i.samples -limit 4 app.folded new.folded", "i.samples",
                  "[200, 1.3] [0, null] [80, 2.5] [130, 0.3076923076923077]");
    assert_column("-compare on -compare off -metrics e.samples -limit 1 app.folded new.folded", "e.samples", "460");
    assert_refused("analyze -compare sideways app.folded", "on, delta, ratio or off");
}
END_TEST

START_TEST(the_legend_names_columns_harmlessly)
{
    write_app_change();
    assert_prints("analyze -compare on -legend $'old, n\\ew' -metrics e.samples -limit 1 -printmode csv app.folded "
                  "new.folded app.folded | cut -d, -f1-3",
                  "e.samples[old],e.samples[n\\x1bw],e.samples[app.folded]\n200,260,200\n");
    assert_refused("analyze -compare on -legend a,b,c app.folded new.folded", "3 names");
}
END_TEST

enum { FUNCTIONS = 6, RUNS = 5, FIRST_GROUP = 2 };

typedef struct {
    double exclusive, inclusive, largest;
} Tally;

static void write_random_run(GRand *random, int run, Tally tallies[FUNCTIONS])
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int line = 0; line < 4; line++) {
        int count = g_rand_int_range(random, 1, 100), leaf = 0;
        bool seen[FUNCTIONS] = {0};
        for (int depth = g_rand_int_range(random, 1, 4); depth > 0; depth--) {
            seen[leaf = g_rand_int_range(random, 0, FUNCTIONS)] = true;
            g_string_append_printf(text, ";f%d%s", leaf, g_rand_boolean(random) ? ".constprop.0" : "");
        }
        g_string_append_printf(text, " %d\n", count);
        tallies[leaf].exclusive += count;
        for (int i = 0; i < FUNCTIONS; i++) {
            tallies[i].inclusive += seen[i] ? count : 0;
            tallies[i].largest = fmax(tallies[i].largest, seen[i] ? count : 0);
        }
    }
    g_autofree char *path = g_strdup_printf("%d.folded", run);
    test_write_file(path, text->str);
}

START_TEST(a_group_is_the_mean_of_its_runs)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    Tally tallies[RUNS][FUNCTIONS] = {0};
    for (int run = 0; run < RUNS; run++)
        write_random_run(random, run, tallies[run]);
    test_write_file("a.erg", HEADING "0.folded\n1.folded\n");
    test_write_file("b.erg", HEADING "2.folded\n3.folded\n4.folded\n");
    g_autoptr(json_object) report =
        test_report("-compare on -define 'top = max(hwc: HWCINT)' -define 'below = i.samples - e.samples' "
                    "-metrics samples:i.top:e.below a.erg b.erg");
    for (int i = 0; i < FUNCTIONS * 2; i++) {
        int function = i / 2, group = i % 2, first = group ? FIRST_GROUP : 0, end = group ? RUNS : FIRST_GROUP;
        g_autofree char *name = g_strdup_printf("f%d", function);
        Tally sum = {0};
        int present = 0;
        for (int run = first; run < end; run++) {
            Tally own = tallies[run][function];
            sum = (Tally){sum.exclusive + own.exclusive, sum.inclusive + own.inclusive, sum.largest + own.largest};
            present += own.inclusive > 0;
        }
        ck_assert_double_eq_tol(compared_value(report, name, "e.samples", group), sum.exclusive / (end - first), 1e-9);
        ck_assert_double_eq_tol(compared_value(report, name, "i.samples", group), sum.inclusive / (end - first), 1e-9);
        ck_assert_double_eq_tol(compared_value(report, name, "e.below", group),
                                (sum.inclusive - sum.exclusive) / (end - first), 1e-9);
        double top = compared_value(report, name, "i.top", group);
        ck_assert(present ? fabs(top - sum.largest / present) < 1e-9 : isnan(top));
    }
}
END_TEST

START_TEST(group_files_are_read_as_people_save_them)
{
    write_app_change();
    g_free(test_output("mkdir runs && cp new.folded 'runs/new one.folded'"));
    test_write_file("runs/list",
                    "\xef\xbb\xbf#Analyzer experiment group\r\n\r\n# note\r\n  app.folded  first\r\nnew one.folded ");
    assert_column("-metrics e.samples -limit 1 runs/list", "e.samples", "460");
    assert_column("-compare on -metrics e.samples -limit 1 runs/list app.folded", "e.samples", "[230, 200]");
    assert_column("-filters 'EXPGRID == 2' -metrics e.samples -limit 1 runs/list app.folded", "e.samples", "200");

    test_write_file("bare.erg", "app.folded\n");
    assert_refused("analyze bare.erg", "bare.erg:1: a group file starts with");
    test_write_file("empty.erg", HEADING);
    assert_refused("analyze empty.erg", "names no experiment");
    test_write_file("gone.erg", HEADING "app.folded\ngone.er\n");
    assert_refused("analyze gone.erg", "gone.erg:3: there is no experiment gone.er");
    test_write_file("self.erg", HEADING "self.erg\n");
    assert_refused("analyze self.erg", "do not nest");
}
END_TEST

START_TEST(parts_of_one_run_are_compared)
{
    write_app();
    assert_column("-compare_by 'HWCINT >= 50' -metrics e.samples app.folded", "e.samples",
                  "[50, 150] [30, 100] [20, 0] [0, 50] [0, 0] [0, 0]");
    assert_column(
        "-filters 'HWCINT != 30' -compare delta -compare_by 'HWCINT / 40.0' -metrics e.samples -limit 1 app.folded",
        "e.samples", "[20, 30, 80]");
    g_free(test_output("seq -f 'main %%g' 17 >many.folded"));
    assert_refused("analyze -compare_by HWCINT many.folded", "more than 16 parts");
    assert_refused("analyze -compare_by HSIZE app.folded", "has no value for any packet");
    assert_refused("analyze -compare_by HWCNT app.folded", "did you mean");
}
END_TEST

// Two static functions called `keep`, in two files called util.c, get the bodies `first` and `second`.
static void build_and_record(const char *folder, const char *first, const char *second, const char *extra)
{
    static const char *const unit = "#include <stdlib.h>\n"
                                    "void *volatile %s_kept;\n"
                                    "static __attribute__((noipa)) void keep(void) { %s }\n"
                                    "void %s(void) { keep(); %s_kept = 0; }\n";
    g_free(test_output("mkdir -p %s/x %s/y", folder, folder));
    for (int i = 0; i < 2; i++) {
        const char *name = i ? "y" : "x";
        g_autofree char *path = g_strdup_printf("%s/%s/util.c", folder, name);
        g_autofree char *text = g_strdup_printf(unit, name, i ? second : first, name, name);
        test_write_file(path, text);
    }
    g_autofree char *path = g_build_filename(folder, "main.c", NULL);
    g_autofree char *text =
        g_strdup_printf("#include <stdlib.h>\nvoid x(void), y(void), *volatile kept;\n"
                        "__attribute__((noipa)) void %s(void) { kept = malloc(7); }\n"
                        "__attribute__((noipa)) void rare(void) { kept = malloc(1); }\n"
                        "int main(int count, char **words) { x(); y(); %s(); if (count > 1) rare(); return 0; }\n",
                        extra, extra);
    test_write_file(path, text);
    g_free(test_output(
        "cd %s && cc -O1 -g main.c x/util.c y/util.c -o %s-app && collect -p off -H on -o ../%s.er ./%s-app", folder,
        folder, folder, folder));
}

START_TEST(functions_match_across_a_rebuild)
{
    build_and_record("old", "x_kept = malloc(1000);", "y_kept = malloc(100);", "gone");
    build_and_record("new", "x_kept = malloc(1000);", "y_kept = malloc(100);\ny_kept = malloc(200);", "fresh");
    const char *functions = "-compare on -metrics e.heapallocbytes:size -limit 4 old.er new.er";
    assert_column(functions, "name", "<Total> keep keep gone");
    assert_column(functions, "e.heapallocbytes", "[1107, 1307] [1000, 1000] [100, 300] [7, 0]");
    assert_column(functions, "change", "null null null removed");

    g_autofree char *growth =
        test_output("size() { printf %%d 0x$(nm -S $1/$1-app | awk '$4 == \"keep\" {s = $2} END {print s}'); }; "
                    "echo $(($(size new) - $(size old)))");
    g_autoptr(json_object) sizes = test_report("-compare delta -metrics e.heapallocbytes:size old.er new.er");
    ck_assert_int_gt(atoi(growth), 0);
    ck_assert_double_eq(compared_value(sizes, "keep", "size", 1), atoi(growth));

    const char *leaks = "-compare delta -leaks old.er new.er";
    assert_column(leaks, "name", "<Total> keep fresh gone keep");
    assert_column(leaks, "heapleakbytes", "[1107, 200] [100, 200] [0, 7] [7, -7] [1000, 0]");
    assert_column(leaks, "noise(heapleakbytes)", "[null, 0] [null, 0] [null, 0] [null, 0] [null, 0]");
    assert_column("-compare on -metrics e.heapallocbytes -limit 2 -objects old.er new.er", "e.heapallocbytes",
                  "[1107, 1307] [1107, 1307]");
    assert_column("-compare on -metrics e.heapallocbytes -csingle x old.er new.er", "a.heapallocbytes",
                  "[1000, 1000] [0, 0] [1000, 1000]");
    g_autoptr(json_object) overview = test_report("-compare on -overview old.er new.er");
    ck_assert_double_eq(compared_value(overview, "heapalloccnt", "value", 1), 4);

    assert_column("-compare on -filters 'EXPID_CMP == 1' -metrics e.heapalloccnt -limit 1 old.er new.er",
                  "e.heapalloccnt", "[3, 4]");
    assert_column("-compare on -functions -compare off -filters 'EXPID_CMP == 2' -metrics e.heapalloccnt -limit 3 "
                  "-functions old.er new.er",
                  "e.heapalloccnt", "4 2 1");
    assert_column("-compare delta -heapstat old.er new.er", "bytes",
                  "[1107, 200] [1107, 200] [7, 0] [100, 200] [1000, 0] [1107, 200] [7, 0] [100, 200] [1000, 0]");
    g_autoptr(json_object) summary = test_report("-compare on -summary old.er new.er");
    ck_assert_double_eq(compared_value(summary, "heapleakbytes", "value", 1), 1307);
    ck_assert_str_eq(json_object_get_string(json_object_object_get(test_row(summary, "heapleakbytes"), "detail")),
                     "keep +200 B");
    g_autoptr(json_object) both = test_report("-compare on -statistics old.er new.er"),
                           alone = test_report("-statistics new.er");
    ck_assert_double_eq(compared_value(both, "duration", "value", 1), test_cell(alone, "duration", "value"));
    g_autoptr(TestRun) summed = test_run("analyze -compare on -snapshots old.er new.er");
    assert_contains(summed->err, "-snapshots does not compare");

    assert_prints("analyze -check 'i.heapalloccnt(\"rare\") == 0' old.er",
                  "PASS  0  ==  0  i.heapalloccnt(\"rare\") == 0\n");
    g_free(test_output("collect -p off -H on -o rare.er new/new-app rare"));
    g_autoptr(json_object) rare = test_report("-compare on -metrics e.heapalloccnt old.er rare.er");
    ck_assert_double_eq(compared_value(rare, "rare", "e.heapalloccnt", 1), 1);
    ck_assert_ptr_null(json_object_object_get(test_row(rare, "rare"), "change"));
    ck_assert_str_eq(json_object_get_string(json_object_object_get(test_row(rare, "fresh"), "change")), "added");

    write_app();
    assert_column("-compare on -metrics e.samples -limit 1 app.folded old.er", "e.samples", "[200, null]");
    assert_refused("analyze -compare on -check 'samples <= base(samples)' app.folded old.er",
                   "old.er: `samples` was not recorded");
}
END_TEST

START_TEST(locks_follow_the_order_and_compare_by_name)
{
    test_write_file("waits.c",
                    "#define _GNU_SOURCE\n#include <semaphore.h>\n#include <time.h>\n"
                    "sem_t often, once;\n"
                    "void wait_for(sem_t *s) { struct timespec t; clock_gettime(CLOCK_REALTIME, &t);\n"
                    "t.tv_nsec += 30000000; t.tv_sec += t.tv_nsec / 1000000000; t.tv_nsec %= 1000000000;\n"
                    "sem_timedwait(s, &t); }\n"
                    "int main(int count, char **words) { wait_for(&once); wait_for(&often); wait_for(&often);\n"
                    "while (--count) wait_for(&once); }\n");
    g_free(test_output("cc waits.c -o waits && collect -p off -s all -o a.er ./waits"));
    assert_prints("for key in syncn -syncn name; do analyze -sort $key -printmode csv -locks a.er | "
                  "awk -F, '$2 == \"lock\" {printf \"%s \", $3}'; done",
                  "often once once often often once ");
    g_autoptr(TestRun) run = test_run("analyze -compare on -metrics syncheld -locks a.er a.er");
    assert_contains(run->err, "-locks has fixed columns");

    g_free(test_output("collect -p off -s all -o b.er ./waits 1 2"));
    const char *change = "-compare delta -sort syncn -locks a.er b.er";
    assert_column(change, "name", "<Total> <Total> once wait_for often wait_for");
    assert_column(change, "syncn", "[0, 0] [3, 2] [1, 2] [1, 2] [2, 0] [2, 0]");
    test_write_file("both.erg", "#analyzer experiment group\na.er\nb.er\n");
    assert_column("-compare on -sort name -limit 1 -locks a.er both.erg", "syncn", "[0, 0] [3, 4] [2, 2] [2, 2]");
}
END_TEST

START_TEST(openings_are_compared_by_file)
{
    g_free(test_output("for n in 2 5; do collect -p off -i on -o $n.er dd if=/dev/zero of=out bs=100 count=$n; done"));
    const char *filter = "-compare on -filters 'IOFNAME =~ \"/out$\" && IOTYPE == WRITE'";
    g_autofree char *files = g_strconcat(filter, " -iodetail 2.er 5.er", NULL);
    assert_column(files, "iowritebytes", "[200, 500] [200, 500]");
    g_autoptr(json_object) sizes = test_report("%s -iostat 2.er 5.er", filter);
    ck_assert_double_eq(compared_value(sizes, "up to 256 B", "count", 1), 5);
}
END_TEST

void add_compare_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "compare");
    tcase_add_test(tests, modes_show_values_differences_or_ratios);
    tcase_add_test(tests, the_legend_names_columns_harmlessly);
    tcase_add_loop_test(tests, a_group_is_the_mean_of_its_runs, 0, 5);
    tcase_add_test(tests, group_files_are_read_as_people_save_them);
    tcase_add_test(tests, parts_of_one_run_are_compared);
    tcase_add_test(tests, functions_match_across_a_rebuild);
    tcase_add_test(tests, openings_are_compared_by_file);
    tcase_add_test(tests, locks_follow_the_order_and_compare_by_name);
}
