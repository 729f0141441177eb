libexperiment_a_SOURCES += \
	src/experiment/import/perf/account.c \
	src/experiment/import/perf/changes.c \
	src/experiment/import/perf/counters.c src/experiment/import/perf/counters.h \
	src/experiment/import/perf/fields.h \
	src/experiment/import/perf/header.c src/experiment/import/perf/header.h \
	src/experiment/import/perf/hiperf.c src/experiment/import/perf/hiperf.h \
	src/experiment/import/perf/import.h \
	src/experiment/import/perf/input.c src/experiment/import/perf/input.h \
	src/experiment/import/perf/kallsyms.c src/experiment/import/perf/kallsyms.h \
	src/experiment/import/perf/maps.c src/experiment/import/perf/maps.h \
	src/experiment/import/perf/names.c \
	src/experiment/import/perf/objects.c src/experiment/import/perf/objects.h \
	src/experiment/import/perf/off_cpu.c src/experiment/import/perf/off_cpu.h \
	src/experiment/import/perf/originals.c src/experiment/import/perf/originals.h \
	src/experiment/import/perf/perf.c \
	src/experiment/import/perf/record.c src/experiment/import/perf/record.h \
	src/experiment/import/perf/stacks.c src/experiment/import/perf/stacks.h \
	src/experiment/import/perf/stream.c src/experiment/import/perf/stream.h \
	src/experiment/import/perf/symbol_list.c src/experiment/import/perf/symbol_list.h \
	src/experiment/import/perf/tasks.c src/experiment/import/perf/tasks.h
