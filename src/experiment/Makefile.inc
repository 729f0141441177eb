noinst_LIBRARIES += libexperiment.a
libexperiment_a_CFLAGS = $(AM_CFLAGS) -ftree-vectorize
libexperiment_a_SOURCES = \
	src/experiment/catalog.c \
	src/experiment/catalog.h \
	src/experiment/catalog_builder.h \
	src/experiment/chunk.h \
	src/experiment/chunk_reader.c \
	src/experiment/chunk_writer.c \
	src/experiment/cursor.c \
	src/experiment/dataset.c \
	src/experiment/dataset.h \
	src/experiment/dataset_builder.h \
	src/experiment/directory.c \
	src/experiment/directory.h \
	src/experiment/error.c \
	src/experiment/error.h \
	src/experiment/files.c \
	src/experiment/files.h \
	src/experiment/import/folded.c \
	src/experiment/import/importer.h \
	src/experiment/import/spool.c \
	src/experiment/import/spool.h \
	src/experiment/intern.c \
	src/experiment/intern.h \
	src/experiment/open.c \
	src/experiment/remove.c \
	src/experiment/schema.c \
	src/experiment/schema.h \
	src/experiment/source.h \
	src/experiment/writer.h
