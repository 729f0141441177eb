bin_PROGRAMS += analyze
analyze_LDADD = $(METRICS_LIBS) $(JSON_LIBS)
analyze_SOURCES = \
	src/report/columns.c \
	src/report/columns.h \
	src/report/command_line.c \
	src/report/command_line.h \
	src/report/commands.c \
	src/report/commands.h \
	src/report/error.c \
	src/report/error.h \
	src/report/figure.c \
	src/report/figure.h \
	src/report/help.c \
	src/report/help.h \
	src/report/main.c \
	src/report/metric_list.c \
	src/report/metric_list.h \
	src/report/names.c \
	src/report/names.h \
	src/report/output.c \
	src/report/output.h \
	src/report/rc.c \
	src/report/rc.h \
	src/report/render.h \
	src/report/render_csv.c \
	src/report/render_json.c \
	src/report/render_stack.c \
	src/report/render_text.c \
	src/report/report.c \
	src/report/report.h \
	src/report/session.c \
	src/report/session.h \
	src/report/settings.c \
	src/report/settings.h \
	src/report/shorten.c \
	src/report/shorten.h \
	src/report/stacks.c \
	src/report/stacks.h \
	src/report/text.c \
	src/report/text.h \
	src/report/view_experiments.c \
	src/report/view_functions.c \
	src/report/view_metrics.c \
	src/report/views.h
