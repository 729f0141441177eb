analyze_SOURCES += \
	src/report/html/block.c src/report/html/block.h \
	src/report/html/document.c \
	src/report/html/flame_svg.c \
	src/report/html/heap_curve.c \
	src/report/html/html.c \
	src/report/html/lanes.c src/report/html/lanes.h \
	src/report/html/layer.c src/report/html/layer.h \
	src/report/html/page.c src/report/html/page.h \
	src/report/html/page_functions.c \
	src/report/html/page_metrics.c \
	src/report/html/page_regions.c \
	src/report/html/page_path.c \
	src/report/html/page_sources.c \
	src/report/html/page_stacks.c \
	src/report/html/page_states.c \
	src/report/html/page_summary.c \
	src/report/html/page_timeline.c \
	src/report/html/page_wakeups.c \
	src/report/html/spans.c src/report/html/spans.h \
	src/report/html/stack_tree.c src/report/html/stack_tree.h

# Each module comes after those that it imports.
PAGE_MODULES = \
	$(srcdir)/src/report/html/page/dom.js \
	$(srcdir)/src/report/html/page/format.js \
	$(srcdir)/src/report/html/page/names.js \
	$(srcdir)/src/report/html/page/blocks.js \
	$(srcdir)/src/report/html/page/profile.js \
	$(srcdir)/src/report/html/page/formulas.js \
	$(srcdir)/src/report/html/page/noise.js \
	$(srcdir)/src/report/html/page/layers.js \
	$(srcdir)/src/report/html/page/timeline/spans.js \
	$(srcdir)/src/report/html/page/selection.js \
	$(srcdir)/src/report/html/page/rows.js \
	$(srcdir)/src/report/html/page/branches.js \
	$(srcdir)/src/report/html/page/view.js \
	$(srcdir)/src/report/html/page/address.js \
	$(srcdir)/src/report/html/page/colours.js \
	$(srcdir)/src/report/html/page/tooltip.js \
	$(srcdir)/src/report/html/page/figures.js \
	$(srcdir)/src/report/html/page/summary.js \
	$(srcdir)/src/report/html/page/picker.js \
	$(srcdir)/src/report/html/page/flame_colours.js \
	$(srcdir)/src/report/html/page/flame_canvas.js \
	$(srcdir)/src/report/html/page/flame.js \
	$(srcdir)/src/report/html/page/timeline/lanes.js \
	$(srcdir)/src/report/html/page/timeline/range_fields.js \
	$(srcdir)/src/report/html/page/timeline/chart.js \
	$(srcdir)/src/report/html/page/timeline/tips.js \
	$(srcdir)/src/report/html/page/timeline/states.js \
	$(srcdir)/src/report/html/page/timeline/curves.js \
	$(srcdir)/src/report/html/page/timeline/region_track.js \
	$(srcdir)/src/report/html/page/timeline/overlay.js \
	$(srcdir)/src/report/html/page/timeline/pane.js \
	$(srcdir)/src/report/html/page/timeline/input.js \
	$(srcdir)/src/report/html/page/table.js \
	$(srcdir)/src/report/html/page/source.js \
	$(srcdir)/src/report/html/page/detail.js \
	$(srcdir)/src/report/html/page/objects.js \
	$(srcdir)/src/report/html/page/regions.js \
	$(srcdir)/src/report/html/page/toolbar.js \
	$(srcdir)/src/report/html/page/main.js
PAGE_STYLES = \
	$(srcdir)/src/report/html/page/style/theme.css \
	$(srcdir)/src/report/html/page/style/layout.css \
	$(srcdir)/src/report/html/page/style/controls.css \
	$(srcdir)/src/report/html/page/style/panes.css \
	$(srcdir)/src/report/html/page/style/timeline.css
PAGE_INCLUDES = src/report/html/body.inc src/report/html/script.inc src/report/html/style.inc

EXTRA_DIST += src/report/html/page
BUILT_SOURCES += $(PAGE_INCLUDES)
CLEANFILES += $(PAGE_INCLUDES)

# Each line becomes a C string.
AS_C_STRINGS = sed -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/'

src/report/html/body.inc: $(srcdir)/src/report/html/page/body.html
	$(AM_V_GEN)$(MKDIR_P) src/report/html && $(AS_C_STRINGS) $(srcdir)/src/report/html/page/body.html > $@

src/report/html/style.inc: $(PAGE_STYLES)
	$(AM_V_GEN)$(MKDIR_P) src/report/html && $(AS_C_STRINGS) $(PAGE_STYLES) > $@

# The modules become one, so an import takes one line, and no two modules may have a top-level name in common.
src/report/html/script.inc: $(PAGE_MODULES)
	$(AM_V_GEN)$(MKDIR_P) src/report/html && \
	sed -e '/^import /d' -e 's/^export //' $(PAGE_MODULES) | $(AS_C_STRINGS) > $@
