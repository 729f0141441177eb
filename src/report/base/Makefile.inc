analyze_SOURCES += \
	src/report/base/error.c src/report/base/error.h \
	src/report/base/hiding.c src/report/base/hiding.h \
	src/report/base/interrupt.c src/report/base/interrupt.h \
	src/report/base/metric_list.c src/report/base/metric_list.h \
	src/report/base/names.c src/report/base/names.h \
	src/report/base/plumbing.c src/report/base/plumbing.h \
	src/report/base/view_mode.c src/report/base/view_mode.h
