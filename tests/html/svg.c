// Reads the static flame graph back with an XML parser.
#include "html/suite.h"

#include <string.h>

typedef struct {
    double x, y, width;
    long colour;
} Box;

typedef struct {
    GHashTable *boxes; // by title
    char *title;
} Reader;

static void start_element(G_GNUC_UNUSED GMarkupParseContext *context, const char *element, const char **names,
                          const char **values, void *data, G_GNUC_UNUSED GError **error)
{
    Reader *reader = data;
    ck_assert_msg(g_strv_contains((const char *[]){"svg", "style", "g", "title", "rect", "text", NULL}, element),
                  "there is a <%s>", element);
    if (!g_str_equal(element, "rect") || !reader->title)
        return;
    Box *box = g_new0(Box, 1);
    for (; *names; names++, values++) {
        box->x = g_str_equal(*names, "x") ? g_ascii_strtod(*values, NULL) : box->x;
        box->y = g_str_equal(*names, "y") ? g_ascii_strtod(*values, NULL) : box->y;
        box->width = g_str_equal(*names, "width") ? g_ascii_strtod(*values, NULL) : box->width;
        box->colour = g_str_equal(*names, "fill") ? strtol(*values + 1, NULL, 16) : box->colour;
    }
    g_hash_table_insert(reader->boxes, g_steal_pointer(&reader->title), box);
}

static void take_text(GMarkupParseContext *context, const char *text, gsize length, void *data,
                      G_GNUC_UNUSED GError **error)
{
    if (g_str_equal(g_markup_parse_context_get_element(context), "title"))
        ((Reader *)data)->title = g_strndup(text, length);
}

static GHashTable *draw(const char *settings, const char *experiments)
{
    g_autofree char *svg = test_output("analyze -norc %s -export svg:- %s", settings, experiments);
    Reader reader = {g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free), NULL};
    static const GMarkupParser parser = {start_element, .text = take_text};
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, &reader, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert_msg(g_markup_parse_context_parse(context, svg, -1, &error) &&
                      g_markup_parse_context_end_parse(context, &error),
                  "%s", error ? error->message : "");
    return reader.boxes;
}

static Box box_of(GHashTable *boxes, const char *title)
{
    const Box *box = g_hash_table_lookup(boxes, title);
    ck_assert_msg(box, "no box is called %s", title);
    return *box;
}

START_TEST(boxes_are_as_wide_as_their_values_and_stand_on_their_callers)
{
    write_awkward_names();
    g_autoptr(GHashTable) boxes = draw("", "awkward.folded");
    ck_assert_uint_eq(g_hash_table_size(boxes), 7);
    Box all = box_of(boxes, "main (100, 100.00%)"),
        first = box_of(boxes, "</script><script>alert(1)</script> (40, 40.00%)"),
        second = box_of(boxes, "<img src=x onerror=alert(1)> (30, 30.00%)"),
        callee = box_of(boxes, "]]>&amp\"'<!-- (30, 30.00%)");
    ck_assert_double_eq_tol(first.width, 0.4 * all.width, 0.01);
    ck_assert_double_eq_tol(second.x, all.x + first.width, 0.01);
    ck_assert_double_eq(callee.x, second.x);
    ck_assert(callee.y < second.y && second.y == first.y && first.y < all.y);
    box_of(boxes, "bad\\xff\\x1b\\uffff (20, 20.00%)");
}
END_TEST

START_TEST(narrow_branches_are_merged_and_named_so)
{
    test_write_file("narrow.folded", "main;wide 99998\nmain;a 1\nmain;b 1\n");
    g_autoptr(GHashTable) boxes = draw("", "narrow.folded");
    box_of(boxes, "<Too narrow to draw> (2, 0.002%)");
    ck_assert_uint_eq(g_hash_table_size(boxes), 4);
}
END_TEST

START_TEST(the_heading_has_the_total)
{
    test_write_file("two.folded", "main;a 30\nmain;b 12\n");
    g_autofree char *svg = test_output("analyze -norc -export svg:- two.folded");
    assert_contains(svg, ">Samples of two.folded: 42<");
}
END_TEST

START_TEST(a_comparison_shows_what_came_and_what_went)
{
    test_write_file("old.folded", "main;gone 30\nmain;same 50\n");
    test_write_file("new.folded", "main;come 10\nmain;same 50\n");
    g_autoptr(GHashTable) boxes = draw("-compare on", "old.folded new.folded");
    Box gone = box_of(boxes, "gone (30, then 0)"), come = box_of(boxes, "come (0, then 10)");
    ck_assert_double_eq_tol(gone.width, 3 * come.width, 0.03);
    ck_assert_int_gt(come.colour >> 16, come.colour & 0xff);
    ck_assert_int_lt(gone.colour >> 16, gone.colour & 0xff);
}
END_TEST

START_TEST(a_ratio_is_refused)
{
    write_awkward_names();
    g_autoptr(TestRun) run = test_run("analyze -norc -define 'own = e.samples / i.samples' -metrics own "
                                      "-export svg:flame.svg awkward.folded");
    ck_assert_int_eq(run->status, 2);
    assert_contains(run->err, "needs a metric that adds up");
    ck_assert(!g_file_test("flame.svg", G_FILE_TEST_EXISTS));
}
END_TEST

void add_svg_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "svg");
    tcase_add_test(tests, boxes_are_as_wide_as_their_values_and_stand_on_their_callers);
    tcase_add_test(tests, narrow_branches_are_merged_and_named_so);
    tcase_add_test(tests, the_heading_has_the_total);
    tcase_add_test(tests, a_comparison_shows_what_came_and_what_went);
    tcase_add_test(tests, a_ratio_is_refused);
}
