noinst_LIBRARIES += libmetrics.a
libmetrics_a_SOURCES = \
	src/metrics/aggregates.c \
	src/metrics/attribution.h \
	src/metrics/binding.h \
	src/metrics/branches.c \
	src/metrics/calltree.c src/metrics/calltree.h \
	src/metrics/check.c \
	src/metrics/check.h \
	src/metrics/cuts.c src/metrics/cuts.h \
	src/metrics/definitions.c src/metrics/definitions.h \
	src/metrics/explain.c \
	src/metrics/coverage.c src/metrics/coverage.h \
	src/metrics/filter.c src/metrics/filter.h \
	src/metrics/follow.c src/metrics/follow.h \
	src/metrics/formula.c \
	src/metrics/function_lookup.c src/metrics/function_lookup.h \
	src/metrics/group_keys.h \
	src/metrics/group_tally.c \
	src/metrics/group_tally.h \
	src/metrics/grouping.c src/metrics/grouping.h \
	src/metrics/histogram.c src/metrics/histogram.h \
	src/metrics/interrupt.c \
	src/metrics/interrupt.h \
	src/metrics/keys.c src/metrics/keys.h \
	src/metrics/metrics.c src/metrics/metrics.h \
	src/metrics/packet_scope.h \
	src/metrics/packet_walk.c src/metrics/packet_walk.h \
	src/metrics/packets.c src/metrics/packets.h \
	src/metrics/panels.c \
	src/metrics/path_tree.c src/metrics/path_tree.h \
	src/metrics/paths.c src/metrics/paths.h \
	src/metrics/places.c \
	src/metrics/places.h \
	src/metrics/plan.c src/metrics/plan.h \
	src/metrics/query.c src/metrics/query.h \
	src/metrics/rcfile.c src/metrics/rcfile.h \
	src/metrics/recipe.c src/metrics/recipe.h \
	src/metrics/resolve.c \
	src/metrics/row_formulas.c src/metrics/row_formulas.h \
	src/metrics/scan.c src/metrics/scan.h \
	src/metrics/shared_scan.c src/metrics/shared_scan.h \
	src/metrics/shown_stacks.c src/metrics/shown_stacks.h \
	src/metrics/spans.c src/metrics/spans.h \
	src/metrics/spread.c src/metrics/spread.h src/metrics/spread_fold.c src/metrics/spread_fold.h \
	src/metrics/spread_scan.c src/metrics/spread_scan.h \
	src/metrics/stack_tests.c \
	src/metrics/statements.h \
	src/metrics/sums.c src/metrics/sums.h \
	src/metrics/tables.c src/metrics/tables.h \
	src/metrics/tallied.c src/metrics/tallied.h \
	src/metrics/tally.c src/metrics/tally.h \
	src/metrics/traits.c \
	src/metrics/tree.c \
	src/metrics/variance.c \
	src/metrics/workers.c src/metrics/workers.h \
	src/metrics/values.c src/metrics/values.h \
	src/metrics/visibility.h

EXTRA_DIST += src/metrics/builtins.rc
BUILT_SOURCES += src/metrics/builtins.inc
CLEANFILES += src/metrics/builtins.inc

# Each line becomes a C string.
src/metrics/builtins.inc: $(srcdir)/src/metrics/builtins.rc
	$(AM_V_GEN)$(MKDIR_P) src/metrics && \
	sed -e 's/[\\"]/\\&/g' -e 's/.*/"&\\n"/' $(srcdir)/src/metrics/builtins.rc > $@
