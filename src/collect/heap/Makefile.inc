libcollect_a_SOURCES += src/collect/heap/protocol.h
