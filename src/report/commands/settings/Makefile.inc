analyze_SOURCES += \
	src/report/commands/settings/attribution_settings.c \
	src/report/commands/settings/code_settings.c \
	src/report/commands/settings/compare_settings.c \
	src/report/commands/settings/controls.c \
	src/report/commands/settings/settings.c src/report/commands/settings/settings.h
