libexperiment_a_SOURCES += \
	src/experiment/write/log_writer.c src/experiment/write/log_writer.h \
	src/experiment/write/names_writer.c src/experiment/write/names_writer.h \
	src/experiment/write/notes_writer.c src/experiment/write/notes_writer.h \
	src/experiment/write/packet_writer.c src/experiment/write/packet_writer.h \
	src/experiment/write/writer.c src/experiment/write/writer.h \
	src/experiment/write/writer_files.h
