noinst_LIBRARIES += libexperiment.a
libexperiment_a_SOURCES = \
	src/experiment/schema.c src/experiment/schema.h src/experiment/source.h
