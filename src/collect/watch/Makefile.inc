libcollect_a_SOURCES += \
	src/collect/watch/blocked.c src/collect/watch/blocked.h \
	src/collect/watch/coverage.c \
	src/collect/watch/ledger.c src/collect/watch/ledger.h \
	src/collect/watch/poll.c \
	src/collect/watch/process.c \
	src/collect/watch/procfs.c src/collect/watch/procfs.h \
	src/collect/watch/remote.c src/collect/watch/remote.h \
	src/collect/watch/sample.h src/collect/watch/share.h \
	src/collect/watch/siblings.c src/collect/watch/siblings.h \
	src/collect/watch/task.c src/collect/watch/task_samples.c src/collect/watch/task_timer.c \
	src/collect/watch/timeline.c src/collect/watch/timeline.h \
	src/collect/watch/watch.c src/collect/watch/watch.h
