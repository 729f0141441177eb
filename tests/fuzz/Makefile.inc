# scripts/fuzz makes this, in a build of its own with clang.
EXTRA_PROGRAMS += tests/fuzz/fuzz
tests_fuzz_fuzz_SOURCES = \
	tests/fuzz/binaries.c \
	tests/fuzz/chunk.c \
	tests/fuzz/fuzz.c tests/fuzz/fuzz.h \
	tests/fuzz/importers.c \
	tests/fuzz/language.c \
	tests/fuzz/mutations.c \
	tests/fuzz/reports.c \
	tests/fuzz/seeds.c \
	tests/fuzz/tables.c \
	tests/experiment/perf/perf_file.c
FUZZED_OBJECTS = $(filter-out %/main.o %/out_of_memory.o,$(analyze_OBJECTS))
tests_fuzz_fuzz_LDADD = $(FUZZED_OBJECTS) $(analyze_LDADD)
tests_fuzz_fuzz_DEPENDENCIES = $(FUZZED_OBJECTS) $(analyze_DEPENDENCIES)
tests_fuzz_fuzz_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
EXTRA_DIST += tests/fuzz/found tests/fuzz/precompiled.h tests/fuzz/programs tests/fuzz/seed.sh

fuzzers: $(BUILT_SOURCES)
	$(COMPILE) -x c-header $(srcdir)/tests/fuzz/precompiled.h -o precompiled.pch
	$(MAKE) $(AM_MAKEFLAGS) CPPFLAGS='-include-pch precompiled.pch' tests/fuzz/fuzz
