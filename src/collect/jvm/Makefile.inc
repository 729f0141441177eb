libcollect_a_SOURCES += src/collect/jvm/jvm.c src/collect/jvm/jvm.h src/collect/jvm/protocol.h

if HAVE_JVMTI
libagent_la_SOURCES += src/collect/jvm/agent.c
endif
