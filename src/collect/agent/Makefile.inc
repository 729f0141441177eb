# What lets a preloaded library load on any glibc.
ANY_LIBC_SOURCES = \
	src/collect/agent/base/find_object.c src/collect/agent/base/newer_libc.c src/collect/agent/base/newer_libc.h \
	src/collect/agent/base/next.c src/collect/agent/base/strings.c

libagent_la_SOURCES = $(COLLECT_COMMON) $(UNWIND_SOURCES) $(ANY_LIBC_SOURCES) \
	src/collect/agent/base/agent.h src/collect/agent/base/connection.c \
	src/collect/agent/base/agent.c src/collect/agent/base/connection.h src/collect/agent/base/next.h \
	src/collect/agent/base/linking.c src/collect/agent/base/linking.h \
	src/collect/agent/marks.c \
	src/collect/agent/openmp/services.c src/collect/agent/openmp/services.h \
	src/collect/agent/process/deep_binding.c src/collect/agent/process/exec.c src/collect/agent/process/hazards.c \
	src/collect/agent/process/fork_wipe.c src/collect/agent/process/parent.c src/collect/agent/process/pause_signal.c \
	src/collect/agent/process/process_life.c src/collect/agent/process/sandbox.c src/collect/agent/process/sandbox.h \
	src/collect/agent/process/program_handlers.c src/collect/agent/process/shell.c \
	src/collect/agent/process/fleeting.c src/collect/agent/process/process_calls.h \
	src/collect/agent/race.c \
	src/collect/agent/signals/handlers.c \
	src/collect/agent/signals/signal_stack.c \
	src/collect/agent/signals/signals.h \
	src/collect/agent/own_snapshots.c \
	src/collect/agent/own_snapshots.h \
	src/collect/agent/stacks/fingerprint.c src/collect/agent/stacks/fingerprint.h \
	src/collect/agent/stacks/own_stack.c \
	src/collect/agent/stacks/own_stack.h \
	src/collect/agent/stacks/stack_ids.c src/collect/agent/stacks/stack_ids.h \
	src/collect/agent/stacks/vm_stacks.c src/collect/agent/stacks/vm_stacks.h \
	src/collect/agent/threads/blocking_calls.c src/collect/agent/threads/bypass.h \
	src/collect/agent/threads/call_timer.c src/collect/agent/threads/call_timer.h \
	src/collect/agent/threads/libc_threads.c src/collect/agent/threads/pending.c src/collect/agent/threads/pending.h \
	src/collect/agent/threads/lock_words.h src/collect/agent/base/quick_clock.h \
	src/collect/agent/threads/sampler.c src/collect/agent/threads/wakeup_hooks.h \
	src/collect/agent/threads/stdio_tables.c src/collect/agent/threads/stdio_tables.h \
	src/collect/agent/threads/thread_life.c \
	src/collect/agent/threads/thread_life.h src/collect/agent/threads/thread_pool.c src/collect/agent/threads/thread_pool.h \
	src/collect/agent/threads/retake.c src/collect/agent/threads/retake.h \
	src/collect/agent/threads/tick_phase.c src/collect/agent/threads/tick_phase.h \
	src/collect/agent/threads/traced_call.c src/collect/agent/threads/traced_call.h
if HAVE_JVMTI
libagent_la_SOURCES += src/collect/agent/jvm.c
endif

# Callers do pass null pointers that libc's headers forbid, and libc refuses them politely.
AGENT_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fasynchronous-unwind-tables -fno-delete-null-pointer-checks \
	-fno-omit-frame-pointer -U_FORTIFY_SOURCE
AGENT_VERSIONS = -Wl,--version-script=$(srcdir)/src/collect/agent/$(host_cpu).map
# Bound at load, because lazy binding is unsafe in a signal handler.
AGENT_LDFLAGS = -module -avoid-version -shared -Wl,-z,now,-z,initfirst,-z,nodelete $(AGENT_VERSIONS)
EXTRA_DIST += src/collect/agent/aarch64.map src/collect/agent/x86_64.map

noinst_LTLIBRARIES = libagent.la
libagent_la_CFLAGS = $(AGENT_CFLAGS)

# The agent for clock data alone, and the one that also wraps the calls that are traced.
pkglib_LTLIBRARIES += libreckon-agent.la libreckon-trace.la
libreckon_agent_la_SOURCES =
libreckon_agent_la_LIBADD = libagent.la
libreckon_agent_la_LDFLAGS = $(AGENT_LDFLAGS)

libreckon_trace_la_SOURCES = \
	src/collect/agent/heap/allocator.c src/collect/agent/heap/allocator.h src/collect/agent/heap/extensions.c \
	src/collect/agent/heap/heap_start.c \
	src/collect/agent/heap/forks.c src/collect/agent/heap/mmap_calls.c src/collect/agent/heap/operators.c \
	src/collect/agent/heap/owners.c src/collect/agent/heap/python_objects.c \
	src/collect/agent/io/data_calls.c src/collect/agent/io/describe.c src/collect/agent/io/describe.h \
	src/collect/agent/io/descriptors.c src/collect/agent/io/descriptors.h src/collect/agent/io/file_calls.c \
	src/collect/agent/io/io_call.c src/collect/agent/io/io_call.h src/collect/agent/io/jumps.c \
	src/collect/agent/io/raw.c src/collect/agent/io/received.h src/collect/agent/io/socket_calls.c \
	src/collect/agent/io/stdio_calls.c \
	src/collect/agent/sync/holds.c src/collect/agent/sync/holds.h \
	src/collect/agent/sync/sync_call.c src/collect/agent/sync/sync_call.h src/collect/agent/sync/wrap_futex.c \
	src/collect/agent/sync/wrap_locks.c src/collect/agent/sync/wrap_waits.c \
	src/collect/agent/wakeups/channels.c src/collect/agent/wakeups/switches.c src/collect/agent/wakeups/transfers.c \
	src/collect/agent/wakeups/wakeups.c src/collect/agent/wakeups/wakeups.h
libreckon_trace_la_CFLAGS = $(AGENT_CFLAGS)
libreckon_trace_la_LIBADD = libagent.la
libreckon_trace_la_LDFLAGS = $(AGENT_LDFLAGS)

if X86_64
libagent_la_SOURCES += src/collect/agent/signals/signals_x86_64.c src/collect/agent/process/wrap_by_jump_x86_64.c
else
libagent_la_SOURCES += src/collect/agent/signals/signals_aarch64.c src/collect/agent/process/wrap_by_jump_aarch64.c
endif

# The tracing agent and MPI's wrappers. It is apart, so that no other run's program finds MPI where there is none.
if TRACES_MPI
pkglib_LTLIBRARIES += libreckon-mpi.la
libreckon_mpi_la_SOURCES = \
	src/collect/agent/mpi/collectives.c src/collect/agent/mpi/request_completion.c \
	src/collect/agent/mpi/library.c src/collect/agent/mpi/library.h src/collect/agent/mpi/messages.c \
	src/collect/agent/mpi/mpi_call.c src/collect/agent/mpi/mpi_call.h \
	src/collect/agent/mpi/dispatch.c \
	src/collect/agent/mpi/peers.c src/collect/agent/mpi/peers.h \
	src/collect/agent/mpi/requests.c src/collect/agent/mpi/requests.h src/collect/agent/mpi/wrappers.c
libreckon_mpi_la_CFLAGS = $(AGENT_CFLAGS)
libreckon_mpi_la_LIBADD = $(libreckon_trace_la_OBJECTS) libagent.la
libreckon_mpi_la_DEPENDENCIES = $(libreckon_mpi_la_LIBADD)
libreckon_mpi_la_LDFLAGS = $(libreckon_trace_la_LDFLAGS)
endif

# A library of its own, so that no other run has these wrappers. It is preloaded after either agent, and calls it.
if HAVE_OPENMP
pkglib_LTLIBRARIES += libreckon-openmp.la
libreckon_openmp_la_SOURCES = $(ANY_LIBC_SOURCES) \
	src/collect/agent/openmp/gomp.c src/collect/agent/openmp/ompt.c \
	src/collect/agent/openmp/runtimes.c src/collect/agent/openmp/runtimes.h src/collect/agent/openmp/states.h \
	src/collect/agent/openmp/gomp_tasks.c src/collect/agent/openmp/gomp_tasks.h
libreckon_openmp_la_CPPFLAGS = $(AM_CPPFLAGS) $(OMPT_CPPFLAGS)
libreckon_openmp_la_CFLAGS = $(AGENT_CFLAGS)
libreckon_openmp_la_LDFLAGS = -module -avoid-version -shared -Wl,-z,now,-z,nodelete $(AGENT_VERSIONS)
LINT_CPPFLAGS += $(OMPT_CPPFLAGS)
endif
