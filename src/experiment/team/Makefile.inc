libexperiment_a_SOURCES += \
	src/experiment/team/follower.c \
	src/experiment/team/leader.c src/experiment/team/leader.h \
	src/experiment/team/message.c src/experiment/team/message.h \
	src/experiment/team/sharing.h \
	src/experiment/team/team.c src/experiment/team/team.h
