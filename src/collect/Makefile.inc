# Compiled twice: into `collect`, and into the agent.
COLLECT_COMMON = \
	src/collect/activity.h \
	src/collect/pause.h src/collect/preload.c src/collect/preload.h src/collect/protocol.h src/collect/syscall.h

noinst_LIBRARIES += libcollect.a
libcollect_a_CFLAGS = $(AM_CFLAGS) $(PACKET_CFLAGS)
libcollect_a_SOURCES = \
	$(COLLECT_COMMON) \
	src/collect/attach.c src/collect/attach.h \
	src/collect/channel.c src/collect/channel.h \
	src/collect/fine_timer.c src/collect/fine_timer.h \
	src/collect/jit.c src/collect/jit.h \
	src/collect/launch.c src/collect/launch.h \
	src/collect/message.c \
	src/collect/modules.c src/collect/modules.h \
	src/collect/options.c src/collect/options.h \
	src/collect/place.h \
	src/collect/recorder.c src/collect/recorder.h \
	src/collect/records.c src/collect/records.h \
	src/collect/schedule.c src/collect/schedule.h \
	src/collect/tally.c src/collect/tally.h \
	src/collect/tracer.h \
	src/collect/tracers.c \
	src/collect/futex_wait.h src/collect/futexes.c src/collect/futexes.h \
	src/collect/gaps.c src/collect/gaps.h \
	src/collect/tracing.c src/collect/tracing.h \
	src/collect/witness.c src/collect/witness.h

include src/collect/watch/Makefile.inc
include src/collect/perf/Makefile.inc

bin_PROGRAMS += collect
collect_SOURCES = src/collect/main.c src/experiment/base/out_of_memory.c src/experiment/base/out_of_memory.h
collect_LDADD = libcollect.a $(EXPERIMENT_LIBS) $(PFM_LIBS)
# `collect` finds the agent from where it is itself, so an install can be moved.
collect_CPPFLAGS = $(AM_CPPFLAGS) \
	-DRK_AGENT_FROM_BINDIR="\"$$(realpath -ms --relative-to='$(bindir)' '$(pkglibdir)')\""

# What lets a preloaded library load on any glibc.
ANY_LIBC_SOURCES = src/collect/agent/find_object.c src/collect/agent/newer_libc.c src/collect/agent/next.c

libagent_la_SOURCES = $(COLLECT_COMMON) $(UNWIND_SOURCES) $(ANY_LIBC_SOURCES) \
	src/collect/agent/agent.h src/collect/agent/connection.c src/collect/agent/exec.c \
	src/collect/agent/libc_threads.c src/collect/agent/lifetime.c src/collect/agent/pause.c src/collect/agent/sampler.c \
	src/collect/agent/shell.c src/collect/agent/stacks.c src/collect/agent/strings.c src/collect/agent/threads.c \
	src/collect/agent/bypass.h src/collect/agent/deep_binding.c src/collect/agent/fleeting.c \
	src/collect/agent/linking.c src/collect/agent/linking.h \
	src/collect/agent/hazards.c src/collect/agent/sandbox.c src/collect/agent/sandbox.h \
	src/collect/agent/streams.c src/collect/agent/streams.h \
	src/collect/agent/blocking_calls.c src/collect/agent/call_timer.c src/collect/agent/call_timer.h \
	src/collect/agent/trace.c src/collect/agent/trace.h src/collect/agent/pending.c src/collect/agent/pending.h \
	src/collect/agent/fingerprint.c src/collect/agent/fingerprint.h src/collect/agent/labels.c src/collect/agent/labels.h \
	src/collect/agent/signal_stack.c src/collect/agent/handlers.c src/collect/agent/program_handlers.c \
	src/collect/agent/parent.c
# Callers do pass null pointers that libc's headers forbid, and libc refuses them politely.
AGENT_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fasynchronous-unwind-tables -fno-delete-null-pointer-checks \
	-fno-omit-frame-pointer -U_FORTIFY_SOURCE
# Bound at load, because lazy binding is unsafe in a signal handler.
AGENT_LDFLAGS = -module -avoid-version -shared -Wl,-z,now,-z,initfirst,-z,nodelete \
	-Wl,--version-script=$(srcdir)/src/collect/agent/$(host_cpu).map
EXTRA_DIST += src/collect/agent/aarch64.map src/collect/agent/x86_64.map

noinst_LTLIBRARIES = libagent.la
libagent_la_CFLAGS = $(AGENT_CFLAGS)

# The agent for clock data alone, and the one that also wraps the calls that are traced.
pkglib_LTLIBRARIES += libreckon-agent.la libreckon-trace.la
libreckon_agent_la_SOURCES =
libreckon_agent_la_LIBADD = libagent.la
libreckon_agent_la_LDFLAGS = $(AGENT_LDFLAGS)

libreckon_trace_la_SOURCES = \
	src/collect/agent/allocator.c src/collect/agent/allocator.h src/collect/agent/mappings.c \
	src/collect/agent/operators.c src/collect/agent/extensions.c
libreckon_trace_la_CFLAGS = $(AGENT_CFLAGS)
libreckon_trace_la_LIBADD = libagent.la
libreckon_trace_la_LDFLAGS = $(AGENT_LDFLAGS)

if X86_64
libagent_la_SOURCES += src/collect/agent/x86_64.c src/collect/agent/dlopen_x86_64.c
libreckon_trace_la_SOURCES += src/collect/agent/vfork_x86_64.c
else
libagent_la_SOURCES += src/collect/agent/aarch64.c src/collect/agent/dlopen_aarch64.c
libreckon_trace_la_SOURCES += src/collect/agent/vfork_aarch64.c
endif

# Each of these adds to libcollect_a_SOURCES and libreckon_trace_la_SOURCES.
include src/collect/heap/Makefile.inc
include src/collect/io/Makefile.inc
include src/collect/mpi/Makefile.inc
include src/collect/sync/Makefile.inc

# These add to libcollect_a_SOURCES and libagent_la_SOURCES.
include src/collect/jvm/Makefile.inc
include src/collect/race/Makefile.inc
include src/collect/marks/Makefile.inc
include src/collect/openmp/Makefile.inc
include src/collect/snapshots/Makefile.inc

install-exec-hook:
	rm -f "$(DESTDIR)$(pkglibdir)"/libreckon-*.la "$(DESTDIR)$(libdir)"/libreckon.la

uninstall-local:
	rm -f "$(DESTDIR)$(pkglibdir)"/libreckon-*.so "$(DESTDIR)$(libdir)"/libreckon.so*
