libexperiment_a_SOURCES += \
	src/experiment/match/matched_functions.c src/experiment/match/matched_functions.h \
	src/experiment/match/matching.c src/experiment/match/matching.h
