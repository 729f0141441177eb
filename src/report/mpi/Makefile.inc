analyze_SOURCES += src/report/mpi/join.c src/report/mpi/join.h
# Only this file of `analyze` needs to know where the module is.
src/report/mpi/join.$(OBJEXT): AM_CPPFLAGS += \
	-DRK_AGENT_FROM_BINDIR="\"$$(realpath -ms --relative-to='$(bindir)' '$(pkglibdir)')\""

if HAVE_MPI_MODULE
pkglib_LTLIBRARIES += libreckon-team.la
libreckon_team_la_SOURCES = src/report/mpi/module.c
libreckon_team_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
LINT_CPPFLAGS += $(MPI_CFLAGS)
libreckon_team_la_LDFLAGS = -module -avoid-version -shared
libreckon_team_la_LIBADD = $(MPI_LIBS) $(GLIB_LIBS)
endif
