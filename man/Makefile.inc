dist_man_MANS = man/libreckon.3
EXTRA_DIST += man/help.awk man/analyze.1.in man/collect.1.in

# These take their options from --help, so the commands must run where they are built.
if !CROSS_COMPILING
nodist_man_MANS = analyze.1 collect.1
CLEANFILES += $(nodist_man_MANS)
$(nodist_man_MANS): %.1: %$(EXEEXT) man/%.1.in man/help.awk
	$(AM_V_GEN)./$* --help | $(AWK) -v version=$(VERSION) -f $(srcdir)/man/help.awk - $(srcdir)/man/$*.1.in >$@.new && mv $@.new $@
endif
