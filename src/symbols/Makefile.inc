noinst_LIBRARIES += libsymbols.a
libsymbols_a_SOURCES = \
	src/symbols/binary.c src/symbols/binary.h \
	src/symbols/cursor.h \
	src/symbols/data_symbols.c src/symbols/data_symbols.h \
	src/symbols/debug_files.c src/symbols/debug_files.h \
	src/symbols/debug_info.c src/symbols/debug_info.h \
	src/symbols/demangle.c src/symbols/demangle.h \
	src/symbols/dies.h \
	src/symbols/disassembler.c src/symbols/disassembler.h \
	src/symbols/dwarf_file.c src/symbols/dwarf_file.h \
	src/symbols/elf_file.c src/symbols/elf_file.h \
	src/symbols/elf_symbols.c src/symbols/elf_symbols.h \
	src/symbols/go_functions.c src/symbols/go_functions.h \
	src/symbols/line_table.c src/symbols/line_table.h \
	src/symbols/outlined.c src/symbols/outlined.h \
	src/symbols/plt.c src/symbols/plt.h \
	src/symbols/pool.h \
	src/symbols/range_map.c src/symbols/range_map.h \
	src/symbols/source_files.c src/symbols/source_files.h \
	src/symbols/source_functions.c src/symbols/source_functions.h \
	src/symbols/stubs.c src/symbols/stubs.h \
	src/symbols/suffixes.c src/symbols/suffixes.h \
	src/symbols/symbol_table.c src/symbols/symbol_table.h \
	src/symbols/unwind_entries.c src/symbols/unwind_entries.h
