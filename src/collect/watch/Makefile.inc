libcollect_a_SOURCES += \
	src/collect/watch/blocked.c src/collect/watch/blocked.h \
	src/collect/watch/coverage.c \
	src/collect/watch/kin.c src/collect/watch/kin.h \
	src/collect/watch/ledger.c src/collect/watch/ledger.h \
	src/collect/watch/look.c \
	src/collect/watch/process.c \
	src/collect/watch/procfs.c src/collect/watch/procfs.h \
	src/collect/watch/remote.c src/collect/watch/remote.h \
	src/collect/watch/task.c \
	src/collect/watch/watch.c src/collect/watch/watch.h
