analyze_SOURCES += \
	src/report/views/latency/chain.c src/report/views/latency/chain.h \
	src/report/views/latency/critical.c \
	src/report/views/latency/gains.c \
	src/report/views/latency/sections.c src/report/views/latency/sections.h \
	src/report/views/latency/shares.c src/report/views/latency/shares.h \
	src/report/views/latency/waits.c
