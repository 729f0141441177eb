analyze_SOURCES += \
	src/report/views/locks/deadlocks.c \
	src/report/views/locks/lock_changes.c src/report/views/locks/lock_changes.h \
	src/report/views/locks/lock_names.c src/report/views/locks/lock_names.h \
	src/report/views/locks/locks.c \
	src/report/views/locks/packet_rows.c src/report/views/locks/packet_rows.h \
	src/report/views/locks/races.c \
	src/report/views/locks/woken_locks.c src/report/views/locks/woken_locks.h
