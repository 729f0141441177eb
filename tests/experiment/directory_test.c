#include "experiment/fixtures.h"
#include "experiment/format/directory.h"

#include <sys/wait.h>

static void make_experiment(const char *path)
{
    uint32_t thread;
    g_autoptr(RkWriter) writer = start_recording(path, RK_ARCHIVE_OFF, &thread);
    add_sample(writer, thread, named_stack(writer, "main"), 1);
    finish(writer, SECOND);
}

START_TEST(runs_that_start_together_get_default_names_of_their_own)
{
    shell("mkdir test.7.er test.x.er && touch test.3.er");
    for (int i = 0; i < 8; i++)
        if (fork() == 0)
            _exit(rk_experiment_create(NULL, false, NULL) == NULL);
    for (int status; wait(&status) > 0;)
        ck_assert_int_eq(status, 0);
    shell("ls test.{8..15}.er/reckon && [ ! -e test.16.er ] && [ ! -e test.1.er ]");
}
END_TEST

START_TEST(an_experiment_is_replaced_only_when_that_is_asked_for)
{
    make_experiment("a.er");
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(rk_experiment_create("a.er", false, &error));
    assert_contains(error->message, "replace it with -O");
    shell("ls a.er/recordings/*/log");
    g_autofree char *path = rk_experiment_create("a.er/", true, NULL);
    ck_assert_ptr_nonnull(path);
    shell("[ $(ls -A a.er) = reckon ]");
}
END_TEST

static const struct {
    const char *setup;
    const char *path;
    const char *message;
} protected_paths[] = {
    {"mkdir b && echo keep > b/a.txt", "b", "is not an experiment"},
    {"mkdir b", "b", "is not an experiment"},
    {"echo keep > b", "b", "is not an experiment"},
    {"mkdir b && echo keep > b/reckon", "b", "is not an experiment's marker"},
    {"ln -s a.er b", "b", "symbolic link"},
    {"ln -s a.er b", "b/", "symbolic link"},
    {"true", "a.er/.", "own name"},
    {"touch a.er/notes.txt", "a.er", "a.er/notes.txt"},
    {"cd a.er/recordings/* && touch clock.txt", "a.er", "clock.txt"},
    {"mkdir a.er/archive && touch a.er/archive/mine", "a.er", "archive/mine"},
    {"mkdir mine && touch mine/aa-1 && ln -s ../mine a.er/archive", "a.er", "a.er/archive"},
    {"mkdir a.er/recordings/mine", "a.er", "recordings/mine"},
    {"sed -i 's/^format .*/format 99.0/' a.er/reckon", "a.er", "format 99.0"},
};

START_TEST(what_is_not_wholly_ours_is_never_replaced)
{
    make_experiment("a.er");
    shell(protected_paths[_i].setup);
    g_autofree char *before = test_output("find . | sort");
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(rk_experiment_create(protected_paths[_i].path, true, &error));
    assert_contains(error->message, protected_paths[_i].message);
    g_autofree char *after = test_output("find . | sort");
    ck_assert_str_eq(before, after);
}
END_TEST

START_TEST(a_running_recording_is_not_removed_but_an_abandoned_one_is)
{
    RkWriter *writer = start_recording("a.er", RK_ARCHIVE_OFF, &(uint32_t){0});
    g_autoptr(GError) error = NULL;
    ck_assert(!rk_experiment_remove("a.er", &error));
    assert_contains(error->message, "still being recorded");
    rk_writer_free(writer);
    ck_assert(rk_experiment_remove("a.er", NULL));
    ck_assert(!g_file_test("a.er", G_FILE_TEST_EXISTS));
}
END_TEST

START_TEST(the_newest_experiment_is_the_last_started_whatever_its_name_or_date)
{
    ck_assert_ptr_null(rk_experiment_find_newest("."));
    make_experiment("z.er");
    make_experiment("latest");
    shell("touch -d tomorrow z.er z.er/reckon && mkdir zz.er tool && echo text > tool/reckon");
    g_autofree char *newest = rk_experiment_find_newest(".");
    ck_assert_str_eq(newest, "latest");
}
END_TEST

START_TEST(only_a_newer_major_version_is_refused)
{
    make_experiment("a.er");
    shell("sed -i 's/^format .*/format 2.9/' a.er/reckon && echo more >> a.er/reckon && touch a.er/later");
    g_autoptr(RkDataset) dataset = open_dataset("a.er");
    assert_dump(dataset, RK_PACKET_CLOCK, "STACKID", "main\n");
    shell("sed -i 's/^format .*/format 99.1/' a.er/reckon");
    g_autofree char *message = refusal("a.er");
    assert_contains(message, "format 99.1, which is newer");
}
END_TEST

START_TEST(other_folders_and_missing_paths_are_refused)
{
    shell("mkdir plain");
    g_autofree char *folder = refusal("plain");
    assert_contains(folder, "plain is a folder, but no experiment");
    g_autofree char *missing = refusal("gone.er");
    assert_contains(missing, "gone.er: No such file");
}
END_TEST

void add_directory_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "directories");
    tcase_add_test(tests, runs_that_start_together_get_default_names_of_their_own);
    tcase_add_test(tests, an_experiment_is_replaced_only_when_that_is_asked_for);
    tcase_add_loop_test(tests, what_is_not_wholly_ours_is_never_replaced, 0, G_N_ELEMENTS(protected_paths));
    tcase_add_test(tests, a_running_recording_is_not_removed_but_an_abandoned_one_is);
    tcase_add_test(tests, the_newest_experiment_is_the_last_started_whatever_its_name_or_date);
    tcase_add_test(tests, only_a_newer_major_version_is_refused);
    tcase_add_test(tests, other_folders_and_missing_paths_are_refused);
}
