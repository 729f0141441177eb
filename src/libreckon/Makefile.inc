include_HEADERS = include/reckon.h

lib_LTLIBRARIES = libreckon.la
libreckon_la_SOURCES = $(READING_SOURCES) $(PROCESS_EVENT_SOURCES) src/experiment/format/events.c \
	src/libreckon/counter.c src/libreckon/counter.h src/libreckon/counters.c src/libreckon/counters.h \
	src/libreckon/export.h src/libreckon/markers.c src/libreckon/table.c
libreckon_la_CFLAGS = $(AM_CFLAGS) -I$(top_srcdir)/include -fvisibility=hidden -fasynchronous-unwind-tables -fno-plt
# Bound at load, because lazy binding is unsafe in a signal handler.
libreckon_la_LDFLAGS = $(AM_LDFLAGS) -version-info 1:0:0 -Wl,-z,now,--version-script=$(srcdir)/src/libreckon/versions.map
EXTRA_DIST += src/libreckon/versions.map src/libreckon/reckon.pc.in

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = reckon.pc
CLEANFILES += reckon.pc
reckon.pc: src/libreckon/reckon.pc.in Makefile
	$(AM_V_GEN)sed -e 's|@VERSION[@]|$(VERSION)|' \
		-e "s|@INCLUDEDIR_FROM_LIBDIR[@]|$$(realpath -ms --relative-to='$(libdir)' '$(includedir)')|" \
		$(srcdir)/src/libreckon/reckon.pc.in >$@
