noinst_LIBRARIES += libexperiment.a
libexperiment_a_CFLAGS = $(AM_CFLAGS) $(PACKET_CFLAGS)
libexperiment_a_SOURCES = \
	src/experiment/experiment_reader.c src/experiment/experiment_reader.h \
	src/experiment/group_file.c src/experiment/group_file.h \
	src/experiment/job_warnings.c src/experiment/job_warnings.h \
	src/experiment/open.c \
	src/experiment/recognise.c src/experiment/recognise.h \
	src/experiment/import/folded.c src/experiment/import/folded.h \
	src/experiment/import/foreign_file.c src/experiment/import/foreign_file.h \
	src/experiment/import/gzip.c src/experiment/import/gzip.h \
	src/experiment/import/importer.h \
	src/experiment/import/json/cpuprofile.c \
	src/experiment/import/json/document.c src/experiment/import/json/document.h \
	src/experiment/import/json/speedscope.c \
	src/experiment/import/lines.c src/experiment/import/lines.h \
	src/experiment/import/packet_sink.c src/experiment/import/packet_sink.h \
	src/experiment/import/pprof/locations.c src/experiment/import/pprof/locations.h \
	src/experiment/import/pprof/pprof.c \
	src/experiment/import/pprof/reader.c src/experiment/import/pprof/reader.h \
	src/experiment/import/pprof/sample_labels.c src/experiment/import/pprof/sample_labels.h \
	src/experiment/import/unread.c src/experiment/import/unread.h \
	src/experiment/import/weights.c src/experiment/import/weights.h
EXTRA_DIST += src/experiment/layers.txt

include src/experiment/base/Makefile.inc
include src/experiment/catalog/Makefile.inc
include src/experiment/cluster/Makefile.inc
include src/experiment/dataset/Makefile.inc
include src/experiment/format/Makefile.inc
include src/experiment/heap/Makefile.inc
include src/experiment/import/gprofng/Makefile.inc
include src/experiment/import/perf/Makefile.inc
include src/experiment/latency/Makefile.inc
include src/experiment/match/Makefile.inc
include src/experiment/read/Makefile.inc
include src/experiment/write/Makefile.inc

PPROF_SCHEMA = src/experiment/import/pprof/profile
SIMPLEPERF_SCHEMA = src/experiment/import/perf/simpleperf
nodist_libexperiment_a_SOURCES = src/experiment/import/pprof/profile.pb-c.c src/experiment/import/pprof/profile.pb-c.h \
	src/experiment/import/perf/simpleperf.pb-c.c src/experiment/import/perf/simpleperf.pb-c.h
EXTRA_DIST += $(PPROF_SCHEMA).proto $(SIMPLEPERF_SCHEMA).proto
BUILT_SOURCES += $(nodist_libexperiment_a_SOURCES)
CLEANFILES += $(nodist_libexperiment_a_SOURCES)

$(PPROF_SCHEMA).pb-c.c $(SIMPLEPERF_SCHEMA).pb-c.c: %.pb-c.c: $(srcdir)/%.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir)/src --c_out=src $(srcdir)/$*.proto
$(PPROF_SCHEMA).pb-c.h $(SIMPLEPERF_SCHEMA).pb-c.h: %.h: %.c ;
