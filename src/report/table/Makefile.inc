analyze_SOURCES += \
	src/report/table/process_tree.c src/report/table/process_tree.h \
	src/report/table/columns.c src/report/table/columns.h \
	src/report/table/group_names.c src/report/table/group_names.h \
	src/report/table/group_table.c src/report/table/group_table.h \
	src/report/table/metric_table.c src/report/table/metric_table.h \
	src/report/table/metric_table_layout.c src/report/table/metric_table_layout.h
