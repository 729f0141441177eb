libexperiment_a_SOURCES += \
	src/experiment/catalog/catalog.c src/experiment/catalog/catalog.h \
	src/experiment/catalog/catalog_builder.h \
	src/experiment/catalog/code_sites.c src/experiment/catalog/code_sites.h \
	src/experiment/catalog/locator.c src/experiment/catalog/locator.h \
	src/experiment/catalog/search.c src/experiment/catalog/search.h \
	src/experiment/catalog/sources.c src/experiment/catalog/sources.h \
	src/experiment/catalog/traced_calls.h
