libcollect_a_SOURCES += src/collect/mpi/calls.h src/collect/mpi/launcher.c src/collect/mpi/launcher.h \
	src/collect/mpi/protocol.h src/collect/mpi/tracer.c

# The tracing agent and MPI's wrappers. It is apart, so that no other run's program finds MPI where there is none.
if TRACES_MPI
pkglib_LTLIBRARIES += libreckon-mpi.la
libreckon_mpi_la_SOURCES = \
	src/collect/mpi/agent/call.c src/collect/mpi/agent/call.h \
	src/collect/mpi/agent/collectives.c src/collect/mpi/agent/completion.c \
	src/collect/mpi/agent/library.c src/collect/mpi/agent/library.h \
	src/collect/mpi/agent/messages.c \
	src/collect/mpi/agent/peers.c src/collect/mpi/agent/peers.h \
	src/collect/mpi/agent/requests.c src/collect/mpi/agent/requests.h \
	src/collect/mpi/agent/wrappers.c
libreckon_mpi_la_CFLAGS = $(AGENT_CFLAGS)
libreckon_mpi_la_LIBADD = $(libreckon_trace_la_OBJECTS) libagent.la
libreckon_mpi_la_DEPENDENCIES = $(libreckon_mpi_la_LIBADD)
libreckon_mpi_la_LDFLAGS = $(libreckon_trace_la_LDFLAGS)
endif
