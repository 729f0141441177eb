libcollect_a_SOURCES += \
	src/collect/tracers/heap/call_origin.c src/collect/tracers/heap/call_origin.h \
	src/collect/tracers/heap/heap_tracer.c src/collect/tracers/heap/heirs.c src/collect/tracers/heap/heirs.h \
	src/collect/tracers/heap/runtime_owned.c src/collect/tracers/heap/runtime_owned.h \
	src/collect/tracers/io/file_names.c src/collect/tracers/io/file_names.h src/collect/tracers/io/io_tracer.c \
	src/collect/tracers/jvm_tracer.c \
	src/collect/tracers/title_tracer.c \
	src/collect/tracers/marks/marks_tracer.c \
	src/collect/tracers/marks/submissions.c src/collect/tracers/marks/submissions.h \
	src/collect/tracers/mpi/launcher.c src/collect/tracers/mpi/launcher.h src/collect/tracers/mpi/mpi_tracer.c \
	src/collect/tracers/openmp/libomp.c src/collect/tracers/openmp/libomp.h \
	src/collect/tracers/openmp/openmp_tracer.c \
	src/collect/tracers/openmp/region_stacks.c src/collect/tracers/openmp/region_stacks.h \
	src/collect/tracers/race/race_tracer.c \
	src/collect/tracers/race/tsan_frames.c src/collect/tracers/race/tsan_frames.h \
	src/collect/tracers/race/tsan_log.c src/collect/tracers/race/tsan_log.h \
	src/collect/tracers/race/tsan_program.c src/collect/tracers/race/tsan_program.h \
	src/collect/tracers/race/tsan_report.c src/collect/tracers/race/tsan_report.h \
	src/collect/tracers/snapshots/outside.c src/collect/tracers/snapshots/outside.h \
	src/collect/tracers/snapshots/snapshot_tracer.c \
	src/collect/tracers/sync/cycles.c src/collect/tracers/sync/actual_deadlocks.c src/collect/tracers/sync/holders.c \
	src/collect/tracers/sync/cycle_log.c \
	src/collect/tracers/sync/lock_graph.h src/collect/tracers/sync/lock_order.c \
	src/collect/tracers/sync/sync_tracer.c src/collect/tracers/sync/sync_tracer.h \
	src/collect/tracers/wakeups/lineage.c src/collect/tracers/wakeups/lineage.h \
	src/collect/tracers/wakeups/pairing.c src/collect/tracers/wakeups/pairing.h \
	src/collect/tracers/wakeups/shared_keys.c src/collect/tracers/wakeups/shared_keys.h \
	src/collect/tracers/wakeups/wait_objects.c src/collect/tracers/wakeups/wait_objects.h \
	src/collect/tracers/wakeups/writing_ends.c src/collect/tracers/wakeups/writing_ends.h \
	src/collect/tracers/wakeups/wakeup_tracer.c
