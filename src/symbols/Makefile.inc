noinst_LIBRARIES += libsymbols.a
libsymbols_a_SOURCES = \
	src/symbols/base/address_map.c src/symbols/base/address_map.h \
	src/symbols/base/key_sort.c src/symbols/base/key_sort.h \
	src/symbols/base/pool.h \
	src/symbols/base/range_map.c src/symbols/base/range_map.h \
	src/symbols/base/suffixes.c src/symbols/base/suffixes.h \
	src/symbols/binary.c src/symbols/binary.h \
	src/symbols/disassembler.c src/symbols/disassembler.h \
	src/symbols/disassembler_amd64.c \
	src/symbols/disassembler_arm64.c \
	src/symbols/disassembler_machines.h \
	src/symbols/dwarf/aranges.c src/symbols/dwarf/aranges.h \
	src/symbols/dwarf/debug_info.c src/symbols/dwarf/debug_info.h \
	src/symbols/dwarf/dies.h \
	src/symbols/dwarf/dwarf_file.c src/symbols/dwarf/dwarf_file.h \
	src/symbols/dwarf/line_table.c src/symbols/dwarf/line_table.h \
	src/symbols/dwarf/package.c src/symbols/dwarf/package.h \
	src/symbols/dwarf/section.c src/symbols/dwarf/section.h \
	src/symbols/dwarf/source_files.c src/symbols/dwarf/source_files.h \
	src/symbols/dwarf/source_functions.c src/symbols/dwarf/source_functions.h \
	src/symbols/elf/data_symbols.c src/symbols/elf/data_symbols.h \
	src/symbols/elf/debug_files.c src/symbols/elf/debug_files.h \
	src/symbols/elf/debuginfod.c src/symbols/elf/debuginfod.h \
	src/symbols/elf/demangle.c src/symbols/elf/demangle.h \
	src/symbols/elf/elf_file.c src/symbols/elf/elf_file.h \
	src/symbols/elf/elf_symbols.c src/symbols/elf/elf_symbols.h \
	src/symbols/elf/mini_debug_info.c src/symbols/elf/mini_debug_info.h \
	src/symbols/elf/outlined.c src/symbols/elf/outlined.h \
	src/symbols/elf/plt.c src/symbols/elf/plt.h \
	src/symbols/elf/stubs.c src/symbols/elf/stubs.h \
	src/symbols/elf/symbol_table.c src/symbols/elf/symbol_table.h \
	src/symbols/elf/unwind_entries.c src/symbols/elf/unwind_entries.h \
	src/symbols/go_functions.c src/symbols/go_functions.h \
	src/symbols/symbol_list.c src/symbols/symbol_list.h
EXTRA_DIST += src/symbols/layers.txt
