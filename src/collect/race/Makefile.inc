libcollect_a_SOURCES += \
	src/collect/race/frames.c src/collect/race/frames.h src/collect/race/log.c src/collect/race/log.h \
	src/collect/race/program.c src/collect/race/program.h \
	src/collect/race/protocol.h src/collect/race/report.c src/collect/race/report.h src/collect/race/tracer.c
libagent_la_SOURCES += src/collect/race/agent.c src/collect/race/agent.h
