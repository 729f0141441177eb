libexperiment_a_SOURCES += \
	src/experiment/import/gprofng/events.c \
	src/experiment/import/gprofng/experiment.h \
	src/experiment/import/gprofng/frame_info.c src/experiment/import/gprofng/frame_info.h \
	src/experiment/import/gprofng/gprofng.c src/experiment/import/gprofng/gprofng.h \
	src/experiment/import/gprofng/heap.c \
	src/experiment/import/gprofng/io.c \
	src/experiment/import/gprofng/log.c src/experiment/import/gprofng/log.h \
	src/experiment/import/gprofng/map_log.c src/experiment/import/gprofng/map_log.h \
	src/experiment/import/gprofng/packet_file.c src/experiment/import/gprofng/packet_file.h \
	src/experiment/import/gprofng/process.c \
	src/experiment/import/gprofng/samples.c \
	src/experiment/import/gprofng/sync.c \
	src/experiment/import/gprofng/usage.c \
	src/experiment/import/gprofng/xml.c src/experiment/import/gprofng/xml.h
