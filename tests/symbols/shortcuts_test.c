// Holds what makes naming quick to the plain way of doing it.
#include "symbols/base/key_sort.h"
#include "symbols/fixtures.h"

typedef struct {
    uint32_t tie_breaker, place;
    uint64_t key;
} Element;

static int compare_elements(const void *left, const void *right)
{
    const Element *a = left, *b = right;
    return a->key != b->key ? (a->key < b->key ? -1 : 1) : (int)a->tie_breaker - (int)b->tie_breaker;
}

START_TEST(a_radix_sort_orders_as_a_merge_sort_does)
{
    static const uint64_t masks[] = {0, 0x30, 0xfffff0, 0x8000001000000fff, UINT64_MAX};
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(GArray) quick = g_array_new(false, false, sizeof(Element));
    for (uint32_t i = 0; i < 3000; i++) {
        uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
        g_array_append_vals(quick, &(Element){g_rand_int_range(random, 0, 3), i, bits & masks[_i]}, 1);
    }
    g_autoptr(GArray) plain = g_array_copy(quick);
    rk_sort_by_key(quick, offsetof(Element, key), compare_elements);
    g_array_sort(plain, compare_elements);
    ck_assert(memcmp(quick->data, plain->data, plain->len * sizeof(Element)) == 0);
}
END_TEST

static char *describe(RkBinary *binary, uint64_t address)
{
    g_autoptr(GArray) frames = resolve(binary, address);
    GString *text = g_string_new("");
    for (const RkSourceFrame *frame = frame_at(frames, 0); frame < frame_at(frames, frames->len); frame++)
        g_string_append_printf(text, "%s of %s at %s:%u; ", frame->symbol ?: "", frame->file ?: "",
                               frame->line_file ?: "", frame->line);
    return g_string_free(text, false);
}

static const struct {
    const char *tools, *flags, *then;
} layouts[] = {{"gcc", "-gdwarf-5", "true"}, {"gcc", "-gdwarf-4", "true"}, {"dwz", "-gdwarf-4", "dwz full.so"}};

// The first units lie in the part that is inflated bit by bit, and there are more than keep their indexes. Without
// .debug_aranges, all are listed at once.
START_TEST(units_that_are_read_as_needed_name_as_listed_ones_do)
{
    enum { UNITS = 60, STEP = 7 };
    if (!have_tools(layouts[_i].tools))
        return;
    test_write_file("mix.h", "static inline long mix(volatile long *x) { return *x * 31 + *x; }\n");
    test_write_file("UNIT00.c", "#include \"mix.h\"\n"
                                "long UNIT00_work(long *p) { return mix(p) ^\n mix(p + 1); }\n");
    shell(
        "gcc -O2 %s -fPIC -c UNIT00.c && for n in $(seq 10 %d); do LC_ALL=C sed s/UNIT00/UNIT$n/g UNIT00.o >copy$n.o; "
        "done && gcc -shared -nostdlib copy*.o -o full.so && %s && objcopy -R .debug_aranges full.so listed.so && "
        "objcopy --compress-debug-sections=zlib full.so packed.so",
        layouts[_i].flags, 10 + UNITS - 1, layouts[_i].then);
    Extent text = section_extent("full.so", ".text");
    g_autoptr(RkBinary) listed = open_binary("listed.so", NULL), in_order = open_binary("packed.so", NULL);
    size_t inlined = 0;
    for (uint64_t offset = 0; offset < 2 * text.size; offset += STEP) {
        uint64_t address = text.start + offset % text.size;
        g_autoptr(RkBinary) fresh = open_binary("packed.so", NULL);
        g_autofree char *expected = describe(listed, address);
        g_autofree char *at_once = describe(fresh, address), *in_turn = describe(in_order, address);
        if (!g_str_equal(at_once, expected) || !g_str_equal(in_turn, expected))
            ck_abort_msg("%s is not %s, or %s", expected, at_once, in_turn);
        inlined += g_pattern_match_simple("UNIT*_work of */UNIT*.c at *; mix of */mix.h at */mix.h:1; ", expected);
    }
    ck_assert_uint_gt(inlined, (size_t)2 * UNITS);
}
END_TEST

void add_shortcut_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "shortcuts");
    tcase_add_loop_test(tests, a_radix_sort_orders_as_a_merge_sort_does, 0, 5);
    tcase_add_loop_test(tests, units_that_are_read_as_needed_name_as_listed_ones_do, 0, G_N_ELEMENTS(layouts));
}
