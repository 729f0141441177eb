libexperiment_a_SOURCES += \
	src/experiment/base/error.c src/experiment/base/error.h \
	src/experiment/base/files.c src/experiment/base/files.h \
	src/experiment/base/intern.c src/experiment/base/intern.h \
	src/experiment/base/message.c src/experiment/base/message.h \
	src/experiment/base/parallel.c src/experiment/base/parallel.h src/experiment/base/order.h \
	src/experiment/base/signal_names.h
