libcollect_a_SOURCES += src/collect/mpi/launcher.c src/collect/mpi/launcher.h
