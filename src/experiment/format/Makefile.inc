libexperiment_a_SOURCES += \
	src/experiment/format/archive.c src/experiment/format/archive.h \
	src/experiment/format/chunk.h \
	src/experiment/format/chunk_reader.c \
	src/experiment/format/chunk_writer.c \
	src/experiment/format/create_remove.c \
	src/experiment/format/directory.c src/experiment/format/directory.h \
	src/experiment/format/events.c src/experiment/format/events.h src/experiment/format/perf_flags.h \
	src/experiment/format/heap_columns.c src/experiment/format/heap_columns.h \
	src/experiment/format/job.c src/experiment/format/job.h \
	src/experiment/format/log_reader.c src/experiment/format/log_reader.h \
	src/experiment/format/log_tables.c src/experiment/format/log_tables.h \
	src/experiment/format/perf_record.c src/experiment/format/perf_record.h \
	src/experiment/format/property_source.h \
	src/experiment/format/reuse.h src/experiment/format/row_buffer.h \
	src/experiment/format/schema.c src/experiment/format/schema.h \
	src/experiment/format/snapshot_counters.h \
	src/experiment/format/spool.c src/experiment/format/spool.h \
	src/experiment/format/tags.h
