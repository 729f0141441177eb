#include "html/suite.h"

void write_awkward_names(void)
{
    test_write_file("awkward.folded", "main;</script><script>alert(1)</script> 40\n"
                                      "main;<img src=x onerror=alert(1)>;]]>&amp\"'<!-- 30\n"
                                      "main;__proto__;bad\xff\x1b\xef\xbf\xbf 20\n"
                                      "main 10\n");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("html");
    add_page_tests(suite);
    add_svg_tests(suite);
    return suite;
}
