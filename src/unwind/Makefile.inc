# Compiled twice: into a library for `collect` and the importers, and into the agent.
UNWIND_SOURCES = \
	src/unwind/bytes.h src/unwind/binary_search.h \
	src/unwind/cfi.c src/unwind/cfi.h \
	src/unwind/exports.c src/unwind/exports.h \
	src/unwind/expression.c src/unwind/expression.h \
	src/unwind/go_table.c src/unwind/go_table.h \
	src/unwind/image.c src/unwind/image.h \
	src/unwind/machine.h src/unwind/space.h \
	src/unwind/rules.c src/unwind/rules.h \
	src/unwind/walk.c src/unwind/walk.h
if X86_64
UNWIND_SOURCES += src/unwind/x86_64.c
else
UNWIND_SOURCES += src/unwind/aarch64.c
endif

noinst_LIBRARIES += libunwinder.a
libunwinder_a_SOURCES = $(UNWIND_SOURCES) src/unwind/goroutine.c src/unwind/goroutine.h src/unwind/perf_registers.c
