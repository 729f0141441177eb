noinst_LIBRARIES += libmetrics.a
libmetrics_a_SOURCES = \
	src/metrics/coverage.c src/metrics/coverage.h \
	src/metrics/define/aggregates.c \
	src/metrics/define/binding.h \
	src/metrics/define/definitions.c src/metrics/define/definitions.h \
	src/metrics/define/entry_lookup.c \
	src/metrics/define/explain.c \
	src/metrics/define/formula.c \
	src/metrics/define/includes.c src/metrics/define/includes.h \
	src/metrics/define/narrow.c \
	src/metrics/define/metrics.c src/metrics/define/metrics.h \
	src/metrics/define/rcfile.c src/metrics/define/rcfile.h \
	src/metrics/define/resolve.c \
	src/metrics/define/statements.h \
	src/metrics/define/traits.c \
	src/metrics/define/tree.c \
	src/metrics/define/variance.c \
	src/metrics/follow.c src/metrics/follow.h \
	src/metrics/imbalance/imbalance.c src/metrics/imbalance/imbalance.h \
	src/metrics/imbalance/imbalance_scan.c src/metrics/imbalance/imbalance_scan.h \
	src/metrics/imbalance/ranks_or_threads.c src/metrics/imbalance/ranks_or_threads.h \
	src/metrics/imbalance/reduction.c src/metrics/imbalance/reduction.h \
	src/metrics/packets/filter.c src/metrics/packets/filter.h \
	src/metrics/packets/group_keys.h \
	src/metrics/packets/grouping.c src/metrics/packets/grouping.h \
	src/metrics/packets/location_tables.c src/metrics/packets/location_tables.h \
	src/metrics/packets/lookup_tables.c src/metrics/packets/lookup_tables.h \
	src/metrics/packets/packet_names.c \
	src/metrics/packets/packet_scope.h \
	src/metrics/packets/packets.c src/metrics/packets/packets.h \
	src/metrics/packets/spans.c src/metrics/packets/spans.h \
	src/metrics/packets/stack_tests.c \
	src/metrics/packets/system_codes.c src/metrics/packets/system_codes.h \
	src/metrics/query/attribution.h \
	src/metrics/query/branches.c \
	src/metrics/query/check.c src/metrics/query/check.h \
	src/metrics/query/elapsed.c src/metrics/query/elapsed.h \
	src/metrics/query/exported_formulas.c src/metrics/query/exported_formulas.h \
	src/metrics/query/overall_pass.c src/metrics/query/overall_pass.h \
	src/metrics/query/packet_walk.c src/metrics/query/packet_walk.h \
	src/metrics/query/panels.c \
	src/metrics/query/parts.c src/metrics/query/parts.h \
	src/metrics/query/path_tree.c src/metrics/query/path_tree.h \
	src/metrics/query/query.c src/metrics/query/query.h \
	src/metrics/query/row_formulas.c src/metrics/query/row_formulas.h \
	src/metrics/query/scan_result.c src/metrics/query/scan_result.h \
	src/metrics/query/values.c src/metrics/query/values.h \
	src/metrics/scan/accumulator.c src/metrics/scan/accumulator.h \
	src/metrics/scan/accumulator_messages.c src/metrics/scan/accumulator_messages.h \
	src/metrics/scan/accumulator_types.h \
	src/metrics/scan/chunk_program.c src/metrics/scan/chunk_program.h \
	src/metrics/scan/chunks.c src/metrics/scan/chunks.h \
	src/metrics/scan/cuts.c src/metrics/scan/cuts.h \
	src/metrics/scan/distinct.c src/metrics/scan/distinct.h \
	src/metrics/scan/group_indices.c src/metrics/scan/group_indices.h \
	src/metrics/scan/histogram.c src/metrics/scan/histogram.h \
	src/metrics/scan/plan.c src/metrics/scan/plan.h \
	src/metrics/scan/scan.c src/metrics/scan/scan.h \
	src/metrics/scan/shared_scan.c src/metrics/scan/shared_scan.h \
	src/metrics/scan/sums.c src/metrics/scan/sums.h \
	src/metrics/stacks/calltree.c src/metrics/stacks/calltree.h \
	src/metrics/stacks/function_lookup.c src/metrics/stacks/function_lookup.h \
	src/metrics/stacks/keys.c src/metrics/stacks/keys.h \
	src/metrics/stacks/paths.c src/metrics/stacks/paths.h \
	src/metrics/stacks/shown_stacks.c src/metrics/stacks/shown_stacks.h \
	src/metrics/stacks/visibility.h

# The shipped rc files are found from the program, so that an install can be moved.
src/metrics/define/includes.$(OBJEXT): AM_CPPFLAGS += \
	-DRK_DATA_FROM_BINDIR="\"$$(realpath -ms --relative-to='$(bindir)' '$(pkgdatadir)')\""
LINT_CPPFLAGS += -DRK_DATA_FROM_BINDIR='""'

EXTRA_DIST += src/metrics/layers.txt src/metrics/define/builtins.rc
BUILT_SOURCES += src/metrics/define/builtins.inc
CLEANFILES += src/metrics/define/builtins.inc

# Each line becomes a C string.
src/metrics/define/builtins.inc: $(srcdir)/src/metrics/define/builtins.rc
	$(AM_V_GEN)$(MKDIR_P) src/metrics/define && \
	sed -e 's/[\\"]/\\&/g' -e 's/.*/"&\\n"/' $(srcdir)/src/metrics/define/builtins.rc > $@
