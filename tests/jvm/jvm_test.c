// Records a Java program that asks its machine what it has used.
#include "config.h"

#include "support/programs.h"

static bool build(void)
{
#ifdef HAVE_JVMTI
    g_autofree char *compiler = g_find_program_in_path("javac");
    if (compiler)
        g_free(test_output("javac -J-XX:TieredStopAtLevel=1 -Xlint:all -Werror -d . "
                           "\"$RK_SOURCE_DIR/tests/jvm/programs/Work.java\""));
    else
        test_skip("javac is not installed");
    return compiler != NULL;
#else
    test_skip("Reckon was built without a JDK");
    return false;
#endif
}

// The machine times a little less than the whole of each pause.
static void assert_pauses(const char *command)
{
    g_autofree char *printed = test_output("collect -a off -O x.er %s", command);
    double own = 0;
    for (char *at = printed; *at; at++)
        own += g_ascii_strtod(at, &at);
    g_autoptr(json_object) report = test_report("-metrics gcduration x.er");
    double found = test_cell(report, "<Total>", "e.gcduration");
    ck_assert_msg(own > 0.01 && found > 0.95 * own - 0.005 && found < 1.25 * own + 0.05, "%s: %g s, and not %g s",
                  command, found, own);
}

START_TEST(pauses_are_those_that_the_machine_counts)
{
    if (!build())
        return;
    assert_pauses("java -XX:+UseG1GC demo.Work collect");
    assert_pauses("sh -c 'java -XX:+UseSerialGC demo.Work collect; java -XX:+UseParallelGC demo.Work collect'");
    g_autofree char *overview = test_output("analyze -overview x.er");
    assert_contains(overview, "gcduration");

    g_free(test_output("jdk=$(dirname \"$(realpath \"$(command -v javac)\")\")/..; ln -s \"$jdk\" jdk"));
    if (build_program("cc -Ijdk/include -Ijdk/include/linux", "jvm/programs/embed.c"))
        assert_pauses("./program jdk/lib/server/libjvm.so");
}

START_TEST(the_machine_is_undisturbed)
{
    if (!build())
        return;
    static const char command[] = "env -u _ java -Xcheck:jni demo.Work describe";
    g_autoptr(TestRun) alone = test_run("%s 2>&1", command);
    g_autoptr(TestRun) recorded =
        test_run("collect -a off -p hi -H on -i on -s on -o y.er %s 2>messages; echo $? >status", command);
    g_autofree char *others = test_output("grep -v '^collect: ' messages; cat status");
    ck_assert_int_eq(alone->status, 3);
    ck_assert_str_eq(others, "3\n");
    ck_assert_msg(g_str_equal(recorded->out, alone->out), "the output differs: %.1500s", recorded->out);
    g_autoptr(TestRun) check = test_run("analyze -check 'gcduration < duration' y.er");
    ck_assert_int_eq(check->status, 0);
    ck_assert(!strstr(check->err, "PreserveFramePointer"));
}

START_TEST(without_java_there_is_no_figure)
{
    g_autoptr(TestRun) run = test_run("collect true && analyze -overview && analyze -metrics gcduration");
    ck_assert_int_eq(run->status, 2);
    ck_assert(!strstr(run->out, "gcduration"));
    assert_contains(run->err, "Java machine");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("jvm");
    TCase *tests = test_case_new(suite, "jvm");
    tcase_add_test(tests, pauses_are_those_that_the_machine_counts);
    tcase_add_test(tests, the_machine_is_undisturbed);
    tcase_add_test(tests, without_java_there_is_no_figure);
    return suite;
}
