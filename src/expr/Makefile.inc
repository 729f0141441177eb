noinst_LIBRARIES += libexpr.a
libexpr_a_SOURCES = \
	src/expr/bounds.c src/expr/bounds.h \
	src/expr/compile.c src/expr/compile.h \
	src/expr/dimension.c src/expr/dimension.h \
	src/expr/expand.c src/expr/expand.h \
	src/expr/graph.c src/expr/graph.h \
	src/expr/literal.c \
	src/expr/machine.c \
	src/expr/opcodes.h \
	src/expr/operators.h \
	src/expr/parsing.h \
	src/expr/program.c src/expr/program.h \
	src/expr/source.c src/expr/source.h \
	src/expr/syntax.c src/expr/syntax.h \
	src/expr/syntax_errors.c \
	src/expr/value.c src/expr/value.h
nodist_libexpr_a_SOURCES = src/expr/parser.c src/expr/parser.h src/expr/scanner.c src/expr/scanner.h
# At -O2 alone, gcc leaves loops of unknown length scalar.
libexpr_a_CFLAGS = $(AM_CFLAGS) -ftree-vectorize

EXTRA_DIST += src/expr/layers.txt src/expr/parser.y src/expr/scanner.l
BUILT_SOURCES += $(nodist_libexpr_a_SOURCES)
CLEANFILES += $(nodist_libexpr_a_SOURCES)

src/expr/parser.c: $(srcdir)/src/expr/parser.y
	$(AM_V_GEN)$(MKDIR_P) src/expr && $(BISON) -Wall --defines=src/expr/parser.h -o $@ $(srcdir)/src/expr/parser.y
src/expr/scanner.c: $(srcdir)/src/expr/scanner.l
	$(AM_V_GEN)$(MKDIR_P) src/expr && $(FLEX) --header-file=src/expr/scanner.h -o $@ $(srcdir)/src/expr/scanner.l
src/expr/parser.h: src/expr/parser.c ;
src/expr/scanner.h: src/expr/scanner.c ;
