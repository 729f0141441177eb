analyze_SOURCES += \
	src/report/commands/arguments.c src/report/commands/arguments.h \
	src/report/commands/command_line.c src/report/commands/command_line.h \
	src/report/commands/commands.c src/report/commands/commands.h \
	src/report/commands/completion.c src/report/commands/completion.h \
	src/report/commands/export_command.c \
	src/report/commands/help.c \
	src/report/commands/line_editor.c src/report/commands/line_editor.h \
	src/report/commands/prompt.c \
	src/report/commands/rc.c src/report/commands/rc.h \
	src/report/commands/script.c src/report/commands/script.h \
	src/report/commands/steps.c src/report/commands/steps.h
