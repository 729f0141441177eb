analyze_SOURCES += \
	src/report/code/files.c src/report/code/files.h \
	src/report/code/listing.c src/report/code/listing.h \
	src/report/code/rows.c src/report/code/rows.h \
	src/report/code/source_listing.c src/report/code/source_listing.h \
	src/report/code/target.c src/report/code/target.h
