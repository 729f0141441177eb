libcollect_a_SOURCES += \
	src/collect/openmp/libomp.c src/collect/openmp/libomp.h src/collect/openmp/openmp.c src/collect/openmp/openmp.h \
	src/collect/openmp/protocol.h src/collect/openmp/stacks.c src/collect/openmp/stacks.h
libagent_la_SOURCES += src/collect/openmp/services.c src/collect/openmp/services.h

# A library of its own, so that no other run has these wrappers. It is preloaded after either agent, and calls it.
if HAVE_OPENMP
pkglib_LTLIBRARIES += libreckon-openmp.la
libreckon_openmp_la_SOURCES = $(ANY_LIBC_SOURCES) \
	src/collect/openmp/agent/gomp.c src/collect/openmp/agent/ompt.c \
	src/collect/openmp/agent/runtimes.c src/collect/openmp/agent/runtimes.h src/collect/openmp/agent/states.h \
	src/collect/openmp/agent/tasks.c src/collect/openmp/agent/tasks.h
libreckon_openmp_la_CPPFLAGS = $(AM_CPPFLAGS) $(OMPT_CPPFLAGS)
libreckon_openmp_la_CFLAGS = $(AGENT_CFLAGS)
libreckon_openmp_la_LDFLAGS = -module -avoid-version -shared -Wl,-z,now,-z,nodelete
LINT_CPPFLAGS += $(OMPT_CPPFLAGS)
endif
