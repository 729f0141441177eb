# What `include <NAME>` finds.
shippedmetricsdir = $(pkgdatadir)/metrics
dist_shippedmetrics_DATA = metrics/cpu.rc metrics/io.rc metrics/memory.rc metrics/threads.rc
