noinst_LIBRARIES += libexperiment.a
libexperiment_a_CFLAGS = $(AM_CFLAGS) $(PACKET_CFLAGS)
libexperiment_a_SOURCES = \
	src/experiment/archive.c src/experiment/archive.h \
	src/experiment/catalog.c src/experiment/catalog.h \
	src/experiment/catalog_builder.h \
	src/experiment/chunk.h \
	src/experiment/chunk_reader.c \
	src/experiment/code_sites.c src/experiment/code_sites.h \
	src/experiment/counterparts.c src/experiment/counterparts.h \
	src/experiment/cursor.c \
	src/experiment/pieces.c src/experiment/pieces.h \
	src/experiment/dataset.c src/experiment/dataset.h \
	src/experiment/dataset_builder.h \
	src/experiment/directory.c src/experiment/directory.h \
	src/experiment/error.c src/experiment/error.h \
	src/experiment/events.c src/experiment/events.h \
	src/experiment/experiment_reader.c src/experiment/experiment_reader.h \
	src/experiment/job_warnings.c src/experiment/job_warnings.h \
	src/experiment/files.c src/experiment/files.h \
	src/experiment/group_file.c src/experiment/group_file.h \
	src/experiment/heap/blocks.c src/experiment/heap/blocks.h \
	src/experiment/heap/book.c src/experiment/heap/book.h \
	src/experiment/heap/columns.c src/experiment/heap/columns.h \
	src/experiment/heap/fate_file.c src/experiment/heap/fate_file.h \
	src/experiment/heap/fates.c src/experiment/heap/fates.h \
	src/experiment/heap/heap_writer.c src/experiment/heap/heap_writer.h \
	src/experiment/heap/mappings.c src/experiment/heap/mappings.h \
	src/experiment/heap/properties.c src/experiment/heap/properties.h \
	src/experiment/heap/replay.c src/experiment/heap/replay.h \
	src/experiment/import/folded.c src/experiment/import/folded.h \
	src/experiment/import/foreign_file.c src/experiment/import/foreign_file.h \
	src/experiment/import/gzip.c src/experiment/import/gzip.h \
	src/experiment/import/importer.h \
	src/experiment/import/pprof/labels.c src/experiment/import/pprof/labels.h \
	src/experiment/import/pprof/pprof.c \
	src/experiment/import/pprof/reader.c src/experiment/import/pprof/reader.h \
	src/experiment/import/pprof/stacks.c src/experiment/import/pprof/stacks.h \
	src/experiment/import/spool.c src/experiment/import/spool.h \
	src/experiment/instruction_starts.c src/experiment/instruction_starts.h \
	src/experiment/intern.c src/experiment/intern.h \
	src/experiment/job.c src/experiment/job.h \
	src/experiment/joint_log.c src/experiment/joint_log.h \
	src/experiment/labels.c \
	src/experiment/locator.c src/experiment/locator.h \
	src/experiment/log_reader.c src/experiment/log_reader.h \
	src/experiment/matching.c src/experiment/matching.h \
	src/experiment/namer.c src/experiment/namer.h \
	src/experiment/open.c \
	src/experiment/recognise.c src/experiment/recognise.h \
	src/experiment/recording_reader.c src/experiment/recording_reader.h \
	src/experiment/remove.c \
	src/experiment/roster.c src/experiment/roster.h \
	src/experiment/schema.c src/experiment/schema.h \
	src/experiment/search.c src/experiment/search.h \
	src/experiment/source.h \
	src/experiment/sources.c src/experiment/sources.h \
	src/experiment/tables.c src/experiment/tables.h \
	src/experiment/threads.c src/experiment/threads.h

include src/experiment/write/Makefile.inc

libexperiment_a_SOURCES += \
	src/experiment/gaps.c src/experiment/gaps.h src/experiment/gaps_reader.c src/experiment/gaps_reader.h \
	src/experiment/marks_reader.c src/experiment/marks_reader.h src/experiment/snapshot_counters.h \
	src/experiment/write/stamper.c src/experiment/write/stamper.h src/experiment/stamps.h

include src/experiment/team/Makefile.inc
include src/experiment/import/perf/Makefile.inc
include src/experiment/import/gprofng/Makefile.inc

PPROF_SCHEMA = src/experiment/import/pprof/profile
nodist_libexperiment_a_SOURCES = src/experiment/import/pprof/profile.pb-c.c src/experiment/import/pprof/profile.pb-c.h
EXTRA_DIST += src/experiment/import/pprof/profile.proto
BUILT_SOURCES += $(nodist_libexperiment_a_SOURCES)
CLEANFILES += $(nodist_libexperiment_a_SOURCES)

$(PPROF_SCHEMA).pb-c.c: $(srcdir)/$(PPROF_SCHEMA).proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir)/src --c_out=src $(srcdir)/$(PPROF_SCHEMA).proto
$(PPROF_SCHEMA).pb-c.h: $(PPROF_SCHEMA).pb-c.c ;
