noinst_LIBRARIES += libsymbols.a
# zlib, which libelf needs anyway, has the checksum of debug links.
SYMBOLS_LIBS += -lz
libsymbols_a_SOURCES = \
	src/symbols/binary.c src/symbols/binary.h \
	src/symbols/cursor.h \
	src/symbols/demangle.c src/symbols/demangle.h \
	src/symbols/elf_file.c src/symbols/elf_file.h \
	src/symbols/elf_symbols.c src/symbols/elf_symbols.h \
	src/symbols/plt.c src/symbols/plt.h \
	src/symbols/range_map.c src/symbols/range_map.h \
	src/symbols/stubs.c src/symbols/stubs.h \
	src/symbols/suffixes.c src/symbols/suffixes.h \
	src/symbols/symbol_table.c src/symbols/symbol_table.h \
	src/symbols/unwind_entries.c src/symbols/unwind_entries.h
