check_PROGRAMS += tests/install/install.test
TESTS += tests/install/install.test
tests_install_install_test_SOURCES = tests/install/suite.c
tests_install_install_test_LDADD = $(TEST_LIBS)
EXTRA_DIST += tests/install/bundle.sh tests/install/type.zsh
