analyze_SOURCES += \
	src/report/compare/comparison.c src/report/compare/comparison.h \
	src/report/compare/measure_cells.c src/report/compare/measure_cells.h \
	src/report/compare/measures.c src/report/compare/measures.h \
	src/report/compare/noise.c src/report/compare/noise.h \
	src/report/compare/row_set.c src/report/compare/row_set.h
