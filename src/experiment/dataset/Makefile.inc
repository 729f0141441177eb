libexperiment_a_SOURCES += \
	src/experiment/dataset/cursor.c \
	src/experiment/dataset/dataset.c src/experiment/dataset/dataset.h \
	src/experiment/dataset/dataset_builder.h \
	src/experiment/dataset/fate_file.c src/experiment/dataset/fate_file.h \
	src/experiment/dataset/gaps.c src/experiment/dataset/gaps.h \
	src/experiment/dataset/instruction_starts.c src/experiment/dataset/instruction_starts.h \
	src/experiment/dataset/label_properties.c \
	src/experiment/dataset/marks_reader.c src/experiment/dataset/marks_reader.h \
	src/experiment/dataset/pieces.c src/experiment/dataset/pieces.h \
	src/experiment/dataset/regions.c src/experiment/dataset/regions.h \
	src/experiment/dataset/cursor_shortcuts.h \
	src/experiment/dataset/recordings.c src/experiment/dataset/recordings.h
