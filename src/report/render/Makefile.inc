analyze_SOURCES += \
	src/report/render/destination.c src/report/render/destination.h \
	src/report/render/figure.c src/report/render/figure.h \
	src/report/render/output.c src/report/render/output.h \
	src/report/render/progress.c src/report/render/progress.h \
	src/report/render/render.h \
	src/report/render/render_csv.c \
	src/report/render/render_html.c \
	src/report/render/render_json.c \
	src/report/render/render_stack.c \
	src/report/render/render_text.c \
	src/report/render/report.c src/report/render/report.h \
	src/report/render/shorten.c src/report/render/shorten.h \
	src/report/render/terminal.c src/report/render/terminal.h \
	src/report/render/text.c src/report/render/text.h \
	src/report/render/whole_file.c src/report/render/whole_file.h
