include src/collect/runtimes/Makefile.inc

# libreckon has these too.
READING_SOURCES = src/collect/shared/readings.c src/collect/shared/readings.h
PROCESS_EVENT_SOURCES = src/collect/shared/process_event.c src/collect/shared/process_event.h
# Compiled twice: into `collect`, and into the agent.
COLLECT_COMMON = $(READING_SOURCES) $(RUNTIME_SOURCES) \
	src/collect/shared/activity.h src/collect/shared/futex_wait.h src/collect/shared/heap_records.h \
	src/collect/shared/io_records.h src/collect/shared/jvm_records.h src/collect/shared/mark_records.h \
	src/collect/shared/marks_hook.h src/collect/shared/mpi_calls.h src/collect/shared/mpi_records.h \
	src/collect/shared/openmp_records.h src/collect/shared/pause.h \
	src/collect/shared/preload.c src/collect/shared/preload.h src/collect/shared/protocol.h \
	src/collect/shared/race_records.h src/collect/shared/snapshot_records.h src/collect/shared/sync_records.h \
	src/collect/shared/syscall.h src/collect/shared/wakeup_records.h

noinst_LIBRARIES += libcollect.a
libcollect_a_CFLAGS = $(AM_CFLAGS) $(PACKET_CFLAGS)
libcollect_a_SOURCES = $(COLLECT_COMMON) $(PROCESS_EVENT_SOURCES) \
	src/collect/base/channel.c src/collect/base/channel.h \
	src/collect/base/hires_timer.c src/collect/base/hires_timer.h src/collect/base/say.c src/collect/base/say.h \
	src/collect/base/options.h src/collect/base/procfs.c src/collect/base/procfs.h \
	src/collect/base/yama.c src/collect/base/yama.h \
	src/collect/code/cancellation.c src/collect/code/cancellation.h \
	src/collect/code/futexes.c src/collect/code/futexes.h src/collect/code/jit.c src/collect/code/jit.h \
	src/collect/code/jitdump.c src/collect/code/jitdump.h \
	src/collect/code/kernel.c src/collect/code/kernel.h src/collect/code/modules.c src/collect/code/modules.h \
	src/collect/code/process_map.c src/collect/code/process_map.h \
	src/collect/code/remote.c src/collect/code/remote.h \
	src/collect/code/vm_reader.c src/collect/code/vm_reader.h \
	src/collect/arguments.c src/collect/diagnose.c src/collect/diagnose.h \
	src/collect/launch.c src/collect/launch.h \
	src/collect/recorder/attach.c src/collect/recorder/attach.h \
	src/collect/recorder/recorder.c src/collect/recorder/recorder.h \
	src/collect/recorder/records.c src/collect/recorder/records.h \
	src/collect/recorder/tracer_list.c src/collect/recorder/tracer_list.h \
	src/collect/sentinel.c src/collect/sentinel.h \
	src/collect/ledger/ledger.c src/collect/ledger/ledger.h src/collect/ledger/merging.c src/collect/ledger/merging.h \
	src/collect/ledger/observation.h src/collect/ledger/sample.h src/collect/ledger/share.h \
	src/collect/ledger/siblings.c src/collect/ledger/siblings.h src/collect/ledger/timeline.c src/collect/ledger/timeline.h \
	src/collect/watch/blocked.c src/collect/watch/blocked.h \
	src/collect/watch/callees.c src/collect/watch/callees.h \
	src/collect/watch/clock_path.c src/collect/watch/clock_path.h src/collect/watch/process_gaps.c \
	src/collect/watch/losses.c src/collect/watch/losses.h src/collect/watch/poll.c src/collect/watch/process.c \
	src/collect/watch/schedule.c src/collect/watch/schedule.h src/collect/watch/task.c \
	src/collect/watch/tagger.c src/collect/watch/tagger.h \
	src/collect/watch/task_samples.c src/collect/watch/task_timer.c \
	src/collect/watch/tracer.h \
	src/collect/watch/tracing.c src/collect/watch/tracing.h src/collect/watch/watch.c src/collect/watch/watch.h

EXTRA_DIST += src/collect/layers.txt

include src/collect/perf/Makefile.inc
include src/collect/tracers/Makefile.inc
include src/collect/agent/Makefile.inc

bin_PROGRAMS += collect
collect_LDFLAGS = $(AM_LDFLAGS) $(EXPORT_MALLOC_MARK)
collect_SOURCES = src/collect/main.c src/experiment/base/out_of_memory.c src/experiment/base/out_of_memory.h
collect_LDADD = libcollect.a $(EXPERIMENT_LIBS) $(PFM_LIBS)
# `collect` finds the agent from where it is itself, so an install can be moved.
collect_CPPFLAGS = $(AM_CPPFLAGS) \
	-DRK_AGENT_FROM_BINDIR="\"$$(realpath -ms --relative-to='$(bindir)' '$(pkglibdir)')\""

install-exec-hook:
	rm -f "$(DESTDIR)$(pkglibdir)"/libreckon-*.la "$(DESTDIR)$(libdir)"/libreckon.la

uninstall-local:
	rm -f "$(DESTDIR)$(pkglibdir)"/libreckon-*.so "$(DESTDIR)$(libdir)"/libreckon.so*
