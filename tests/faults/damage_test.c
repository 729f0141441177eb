// Each file of real experiments is cut, changed and removed. The reports stay as they were, or say what is wrong.
#include "faults/suite.h"

#include <unistd.h>

typedef enum { FLIP, CUT, REMOVE, HARMS } Harm;

static void do_harm(const char *path, Harm harm, char *bytes, size_t size, GRand *random)
{
    size_t place = size ? g_rand_int_range(random, 0, (int32_t)size) : 0;
    g_autofree char *changed = g_memdup2(bytes, size + 1);
    changed[place] = (char)(changed[place] ^ 1 << g_rand_int_range(random, 0, 8));
    ck_assert_int_eq(unlink(path), 0);
    if (harm != REMOVE)
        ck_assert(g_file_set_contents_full(path, harm == FLIP ? changed : bytes, (ssize_t)(harm == FLIP ? size : place),
                                           G_FILE_SET_CONTENTS_NONE, 0666, NULL));
}

// Whether `said` has a line that the sound experiment did not draw, and that names the file or what it held.
static bool is_told(const char *said, const char *usual, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_auto(GStrv) lines = g_strsplit(said, "\n", -1);
    bool is_copy = strstr(path, "/archive/") || strstr(path, "/sources/");
    for (char **line = lines; *line; line++)
        if (!strstr(usual, *line) && strstr(*line, is_copy ? "analyze: " : name))
            return true;
    return false;
}

static void harm_each_file(const char *reports, int seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(TestRun) truth = test_run("analyze -printmode csv -metrics ei.all %s x.er", reports);
    ck_assert_msg(truth->status == 0, "%s", truth->err);
    g_auto(GStrv) paths = lines_of("find x.er -type f -size -256k | sort");
    int noticed = 0;
    for (char **path = paths; *path; path++) {
        g_autofree char *bytes = NULL;
        size_t size;
        ck_assert(g_file_get_contents(*path, &bytes, &size, NULL));
        for (Harm harm = size ? FLIP : REMOVE; harm < HARMS; harm++) {
            do_harm(*path, harm, bytes, size, random);
            g_autoptr(TestRun) run = test_run("analyze -printmode csv -metrics ei.all %s x.er", reports);
            bool is_same = run->status == 0 && g_str_equal(run->out, truth->out);
            ck_assert_msg(is_same || ((run->status == 0 || run->status == 2) && is_told(run->err, truth->err, *path)),
                          "harm %d to %s: status %d, %.1000s", harm, *path, run->status, run->err);
            noticed += !is_same;
            ck_assert(g_file_set_contents_full(*path, bytes, (ssize_t)size, G_FILE_SET_CONTENTS_NONE, 0666, NULL));
        }
    }
    ck_assert_int_gt(noticed, 0);
}

START_TEST(a_run_whose_program_and_source_are_only_in_the_archive)
{
    g_free(test_output("cp \"$RK_SOURCE_DIR/tests/faults/programs/steady.c\" . && "
                       "cc -O1 -g -I\"$RK_SOURCE_DIR/tests\" steady.c -o program && "
                       "{ collect " ALL_TRACES " -a src -o x.er ./program 20; rm program steady.c; } && "
                       "find x.er/sources -type f -size +2 -delete"));
    harm_each_file("-functions -source step -disasm step -leaks -iodetail -locks -snapshots", _i);
}

static const char *const fixtures[][2] = {
    {"1.1/traces", "-functions -deadlocks -locks -dataobjects -snapshots -by REGION,TICKET"},
    {"1.1/races", "-races"},
    {"1.1/job", "-functions -ranks"},
};

START_TEST(every_kind_of_packet)
{
    size_t fixture = _i % G_N_ELEMENTS(fixtures);
    copy_fixture(fixtures[fixture][0]);
    harm_each_file(fixtures[fixture][1], _i);
}

void add_damage_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "damage");
    tcase_add_loop_test(tests, a_run_whose_program_and_source_are_only_in_the_archive, 0, count_seeds());
    tcase_add_loop_test(tests, every_kind_of_packet, 0, count_seeds() * G_N_ELEMENTS(fixtures));
}
