libexperiment_a_SOURCES += \
	src/experiment/latency/array_push.h src/experiment/latency/critical_path.c src/experiment/latency/critical_path.h \
	src/experiment/latency/idle_turns.c src/experiment/latency/idle_turns.h \
	src/experiment/latency/mpi_waits.c src/experiment/latency/mpi_waits.h \
	src/experiment/latency/path_cache.c src/experiment/latency/path_cache.h \
	src/experiment/latency/path_time.c src/experiment/latency/path_time.h \
	src/experiment/latency/replay.c src/experiment/latency/replay.h \
	src/experiment/latency/replay_plan.c src/experiment/latency/replay_plan.h \
	src/experiment/latency/wait_graph.c src/experiment/latency/wait_graph.h
