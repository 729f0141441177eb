# Built on demand, by the benchmarks.
EXTRA_PROGRAMS += bench/make-clock
bench_make_clock_SOURCES = bench/make_clock.c
bench_make_clock_LDADD = $(EXPERIMENT_LIBS)
bench_make_clock_DEPENDENCIES = libexperiment.a libunwinder.a libsymbols.a
CLEANFILES += bench/make-clock

EXTRA_PROGRAMS += bench/make-sites
bench_make_sites_SOURCES = bench/make_sites.c
bench_make_sites_LDADD = $(EXPERIMENT_LIBS)
bench_make_sites_DEPENDENCIES = libexperiment.a libunwinder.a libsymbols.a
CLEANFILES += bench/make-sites

EXTRA_PROGRAMS += bench/make-job
bench_make_job_SOURCES = bench/make_job.c
bench_make_job_LDADD = $(EXPERIMENT_LIBS)
bench_make_job_DEPENDENCIES = libexperiment.a libunwinder.a libsymbols.a
CLEANFILES += bench/make-job

EXTRA_PROGRAMS += bench/make-wakeups
bench_make_wakeups_SOURCES = bench/make_wakeups.c
bench_make_wakeups_LDADD = $(EXPERIMENT_LIBS)
bench_make_wakeups_DEPENDENCIES = libexperiment.a libunwinder.a libsymbols.a
CLEANFILES += bench/make-wakeups

EXTRA_DIST += bench/analysis bench/latency bench/postgres
EXTRA_DIST += bench/code bench/counted.c bench/counters bench/debug-file bench/groupings bench/html bench/html.js bench/java \
	bench/library bench/library.c bench/measure.c bench/mpi bench/mpi.c bench/openmp bench/openmp.c bench/peers \
	bench/python bench/python.py bench/ranks bench/run bench/scaling bench/turns.bash bench/unit.cc bench/views bench/workload.c
