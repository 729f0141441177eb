analyze_SOURCES += \
	src/report/views/requests/regions.c \
	src/report/views/requests/stall_finder.c src/report/views/requests/stall_finder.h \
	src/report/views/requests/stalls.c
