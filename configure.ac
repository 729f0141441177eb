AC_INIT([Reckon], [0.2.0], [], [reckon])
AC_CONFIG_SRCDIR([src/experiment/format/schema.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
: "${AR_FLAGS=cr}"
AC_SUBST([ARFLAGS], [cr])
AM_PROG_AR
LT_INIT([disable-static])

AC_DEFUN([RK_NEED], [AC_MSG_ERROR([$1 is missing: install Debian's package $2, or run scripts/build])])

AC_CHECK_PROGS([FLEX], [flex])
AS_IF([test -z "$FLEX"], [RK_NEED([flex], [flex])])
AC_CHECK_PROGS([BISON], [bison])
AS_IF([test -z "$BISON"], [RK_NEED([bison], [bison])])
AC_CHECK_PROGS([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [RK_NEED([protoc-c], [protobuf-c-compiler])])

PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.66], [], [RK_NEED([GLib 2.66], [libglib2.0-dev])])
dnl With any GLib, what is newer than Debian 11's gets a warning, and what has been deprecated since gets none.
GLIB_CFLAGS="$GLIB_CFLAGS -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_66 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_66"
PKG_CHECK_MODULES([ELFUTILS], [libdw libelf], [], [RK_NEED([elfutils], [libdw-dev])])
PKG_CHECK_MODULES([ZSTD], [libzstd], [], [RK_NEED([zstd], [libzstd-dev])])
PKG_CHECK_MODULES([ZLIB], [zlib], [], [RK_NEED([zlib], [zlib1g-dev])])
PKG_CHECK_MODULES([LZMA], [liblzma], [], [RK_NEED([liblzma], [liblzma-dev])])
dnl Debian 11's has no file for pkg-config.
AC_CHECK_LIB([deflate], [libdeflate_zlib_decompress], [:], [RK_NEED([libdeflate], [libdeflate-dev])])
PKG_CHECK_MODULES([PROTOBUF], [libprotobuf-c], [], [RK_NEED([protobuf-c], [libprotobuf-c-dev])])
PKG_CHECK_MODULES([XXHASH], [libxxhash], [], [RK_NEED([xxHash], [libxxhash-dev])])
PKG_CHECK_MODULES([JSON], [json-c], [], [RK_NEED([json-c], [libjson-c-dev])])
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test $have_check = yes])
AC_ARG_WITH([libedit], [AS_HELP_STRING([--without-libedit], [leave out line editing at the prompt])])
have_libedit=no
AS_IF([test "$with_libedit" != no], [PKG_CHECK_MODULES([EDIT], [libedit], [have_libedit=yes], [:])])
AS_IF([test $have_libedit = yes], [AC_DEFINE([HAVE_LIBEDIT], [1], [Lines are edited at the prompt of analyze.])],
      [test "$with_libedit" = yes], [RK_NEED([libedit], [libedit-dev])])
AC_ARG_WITH([libpfm], [AS_HELP_STRING([--without-libpfm], [leave out the native names of events])])
AC_ARG_WITH([sqlite], [AS_HELP_STRING([--without-sqlite], [leave out -export sqlite])])
have_sqlite=no
AS_IF([test "$with_sqlite" != no],
      [PKG_CHECK_MODULES([SQLITE], [sqlite3], [have_sqlite=yes],
                         [AS_IF([test "$with_sqlite" = yes], [RK_NEED([SQLite], [libsqlite3-dev])])])])
AM_CONDITIONAL([HAVE_SQLITE], [test $have_sqlite = yes])
have_libpfm=no
AS_IF([test "$with_libpfm" != no],
      [AC_CHECK_HEADER([perfmon/pfmlib_perf_event.h], [AC_CHECK_LIB([pfm], [pfm_get_os_event_encoding], [have_libpfm=yes])])])
AS_IF([test $have_libpfm = yes],
      [AC_SUBST([PFM_LIBS], [-lpfm]) AC_DEFINE([HAVE_LIBPFM], [1], [Events may have their makers' names.])],
      [test "$with_libpfm" = yes], [RK_NEED([libpfm4], [libpfm4-dev])])
AC_CHECK_LIB([iberty], [cplus_demangle], [:], [RK_NEED([libiberty], [libiberty-dev])])
AC_ARG_WITH([zydis], [AS_HELP_STRING([--without-zydis], [leave out the disassembler for x86-64])])
have_zydis=no
AS_IF([test "$with_zydis" != no],
      [AC_CHECK_HEADER([Zydis/Zydis.h], [AC_CHECK_LIB([Zydis], [ZydisDecoderDecodeOperands], [have_zydis=yes])])])
AS_IF([test $have_zydis = yes],
      [AC_DEFINE([HAVE_ZYDIS], [1], [Zydis 4 disassembles.]) AC_SUBST([ZYDIS_LIBS], [-lZydis])],
      [test "$with_zydis" = yes], [RK_NEED([Zydis 4], [libzydis-dev])])
AC_ARG_WITH([capstone], [AS_HELP_STRING([--without-capstone], [leave out the disassembler for aarch64])])
have_capstone=no
AS_IF([test "$with_capstone" != no],
      [AC_CHECK_HEADER([capstone/capstone.h], [AC_CHECK_LIB([capstone], [cs_disasm], [have_capstone=yes])])])
AS_IF([test $have_capstone = yes],
      [AC_DEFINE([HAVE_CAPSTONE], [1], [Capstone disassembles.])],
      [test "$with_capstone" = yes], [RK_NEED([Capstone], [libcapstone-dev])])
AC_ARG_WITH([debuginfod], [AS_HELP_STRING([--without-debuginfod], [leave out analyze -debuginfod])])
have_debuginfod=no
dnl The library itself is opened at run time, and only if it is asked for.
AS_IF([test "$with_debuginfod" != no], [AC_CHECK_HEADER([elfutils/debuginfod.h], [have_debuginfod=yes])])
AS_IF([test $have_debuginfod = yes], [AC_DEFINE([HAVE_DEBUGINFOD], [1], [analyze takes -debuginfod.])],
      [test "$with_debuginfod" = yes], [RK_NEED([libdebuginfod], [libdebuginfod-dev])])
AC_ARG_WITH([openmp], [AS_HELP_STRING([--without-openmp], [leave out collect --openmp])])
have_openmp=no
dnl omp-tools.h is among clang's own headers, the rest of which must not get ahead of this compiler's.
AS_IF([test "$with_openmp" != no],
      [AC_CHECK_HEADER([omp-tools.h], [have_openmp=yes],
                       [for header in /usr/lib/llvm-*/lib/clang/*/include/omp-tools.h /usr/lib*/clang/*/include/omp-tools.h; do
                            AS_IF([test -f "$header"], [have_openmp=yes OMPT_CPPFLAGS="-idirafter ${header%/*}"])
                        done])])
AS_IF([test $have_openmp = no && test "$with_openmp" = yes], [RK_NEED([omp-tools.h], [libomp-dev])])
AC_SUBST([OMPT_CPPFLAGS])
AC_DEFINE_UNQUOTED([HAVE_OPENMP], [`test $have_openmp = yes && echo 1 || echo 0`], [collect takes --openmp.])
AM_CONDITIONAL([HAVE_OPENMP], [test $have_openmp = yes])
AC_ARG_WITH([jdk], [AS_HELP_STRING([--with-jdk=DIR], [the JDK that has jvmti.h; --without-jdk leaves Java out])])
AS_CASE([$with_jdk], [no], [jdks=], [yes | ""],
        [jdks="$JAVA_HOME /usr/lib/jvm/default-java /usr/lib/jvm/java"], [jdks=$with_jdk])
have_jvmti=no
for jdk in $jdks; do
    AS_IF([test $have_jvmti = no && test -r "$jdk/include/jvmti.h"],
          [have_jvmti=yes JVMTI_CFLAGS="-isystem$jdk/include -isystem$jdk/include/linux"])
done
AS_IF([test $have_jvmti = yes], [AC_DEFINE([HAVE_JVMTI], [1], [The agent listens to Java machines.])],
      [test -n "$with_jdk" && test "$with_jdk" != no], [RK_NEED([jvmti.h], [default-jdk-headless])])
AC_SUBST([JVMTI_CFLAGS])
AM_CONDITIONAL([HAVE_JVMTI], [test $have_jvmti = yes])
AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi], [leave out the parts for MPI])])
traces_mpi=yes
AS_IF([test "$with_mpi" = no], [traces_mpi=no], [AC_DEFINE([TRACES_MPI], [1], [collect takes -m on.])])
AM_CONDITIONAL([TRACES_MPI], [test $traces_mpi = yes])
AS_CASE([$host], [x86_64-*linux-gnu | aarch64-*linux-gnu], [],
        [AC_MSG_ERROR([Reckon needs x86-64 or aarch64 Linux with glibc, not $host])])
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

have_mpi=no
AS_IF([test "$with_mpi" != no], [PKG_CHECK_MODULES([MPI], [mpi-c], [have_mpi=yes],
                                                   [PKG_CHECK_MODULES([MPI], [ompi-c], [have_mpi=yes], [:])])])
AS_IF([test $have_mpi = yes], [AC_DEFINE([HAVE_MPI_MODULE], [1], [analyze takes -mpi.])],
      [test "$with_mpi" = yes], [RK_NEED([MPI], [libopenmpi-dev])])
AM_CONDITIONAL([HAVE_MPI_MODULE], [test $have_mpi = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARNING_CFLAGS="-Wall -Wextra"
# Clang takes a variable that is only there to be cleaned up for an unused one.
AC_CHECK_DECL([__clang__], [WARNING_CFLAGS="$WARNING_CFLAGS -Wno-unused-variable"])
# GCC 10 misses fields where a designated initializer holds a compound literal (its bug 82283).
AS_CASE([`$CC -dumpversion`], [[[0-9]] | [[0-9]].* | 1[[01]] | 1[[01]].*],
        [WARNING_CFLAGS="$WARNING_CFLAGS -Wno-missing-field-initializers"])
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

# Distributions turn on link-time optimisation, which breaks the agents' assembly code and gains the commands nothing.
AS_CASE([$CFLAGS], [*-flto*], [CFLAGS="$CFLAGS -fno-lto"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([Reckon $PACKAGE_VERSION
  prefix:        $prefix
  compiler:      $CC $CFLAGS $WARNING_CFLAGS
  analyze -mpi (MPI): $have_mpi
  line editing (libedit): $have_libedit
  -export sqlite (SQLite): $have_sqlite
  -disasm for x86-64 (Zydis): $have_zydis
  -disasm for aarch64 (Capstone): $have_capstone
  -debuginfod (libdebuginfod): $have_debuginfod
  native event names (libpfm4): $have_libpfm
  collect --openmp (omp-tools.h): $have_openmp
  Java machines (JVMTI): $have_jvmti
  collect -m: $traces_mpi
  tests (Check): $have_check])
