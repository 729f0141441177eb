analyze_SOURCES += \
	src/report/export/export.c \
	src/report/export/export.h \
	src/report/export/folded.c \
	src/report/export/profile.c \
	src/report/export/profile.h \
	src/report/export/stacks.c \
	src/report/export/stacks.h
