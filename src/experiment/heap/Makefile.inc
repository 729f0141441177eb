libexperiment_a_SOURCES += \
	src/experiment/heap/blocks.c src/experiment/heap/blocks.h \
	src/experiment/heap/fates.c src/experiment/heap/fates.h \
	src/experiment/heap/heap_writer.c src/experiment/heap/heap_writer.h \
	src/experiment/heap/live_heap.c src/experiment/heap/live_heap.h \
	src/experiment/heap/mappings.c src/experiment/heap/mappings.h \
	src/experiment/heap/properties.c src/experiment/heap/properties.h
