libexperiment_a_SOURCES += \
	src/experiment/read/gaps_reader.c src/experiment/read/gaps_reader.h \
	src/experiment/read/heap_replay.c src/experiment/read/heap_replay.h \
	src/experiment/read/joint_log.c src/experiment/read/joint_log.h \
	src/experiment/read/namer.c src/experiment/read/namer.h \
	src/experiment/read/namesakes.c src/experiment/read/namesakes.h \
	src/experiment/read/recording_reader.c src/experiment/read/recording_reader.h
