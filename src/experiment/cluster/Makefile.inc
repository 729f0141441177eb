libexperiment_a_SOURCES += \
	src/experiment/cluster/cluster.c src/experiment/cluster/cluster.h \
	src/experiment/cluster/follower.c \
	src/experiment/cluster/leader.c src/experiment/cluster/leader.h \
	src/experiment/cluster/sharing.h
