#include "experiment/fixtures.h"

START_TEST(no_name_has_two_meanings)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    size_t count;
    const RkProperty *properties = rk_schema_properties(&count);
    for (const RkProperty *property = properties; property < properties + count; property++) {
        ck_assert_msg(g_hash_table_add(names, (char *)property->name), "%s is there twice", property->name);
        for (const RkCode *code = property->codes; code && code->name; code++)
            ck_assert_msg(g_hash_table_add(names, (char *)code->name), "%s is there twice", code->name);
    }
    ck_assert_ptr_eq(rk_schema_find("ntick_Usec"), rk_schema_find("NTICK_USEC"));
    ck_assert_ptr_null(rk_schema_find("NTICKS"));
}
END_TEST

START_TEST(advice_names_the_option_or_where_the_time_goes)
{
    assert_contains(rk_schema_feature_advice("heap"), "collect -H on");
    assert_contains(rk_schema_feature_advice("MSTATE.USER"), "collect -p on");
    assert_contains(rk_schema_feature_advice("OMPSTATE.OMP_IDLE"), "collect --openmp");
    assert_contains(rk_schema_feature_advice("MSTATE.TFAULT"), "datapfault");
    ck_assert_ptr_null(rk_schema_feature_advice("MSTATE.READ"));
    ck_assert_ptr_null(rk_schema_feature_advice(""));
}
END_TEST

static void assert_has_property(RkPacketType type, const char *name)
{
    const RkProperty *property = rk_schema_find(name);
    ck_assert_msg(property && property->packet_types & 1U << type, "%s packets lack %s", rk_schema_packet(type)->name,
                  name);
}

START_TEST(a_row_names_only_properties_of_its_type)
{
    const RkPacketInfo *row = rk_schema_packet(_i);
    if (row->length)
        assert_has_property(_i, row->length);
    for (size_t i = 0; row->event[i]; i++)
        assert_has_property(_i, row->event[i]);
    ck_assert_int_eq(rk_schema_find_packet(row->name), _i);
}
END_TEST

void add_schema_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "schema");
    tcase_add_test(tests, no_name_has_two_meanings);
    tcase_add_loop_test(tests, a_row_names_only_properties_of_its_type, 0, RK_PACKET_TYPES);
    tcase_add_test(tests, advice_names_the_option_or_where_the_time_goes);
}
