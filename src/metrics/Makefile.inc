EXTRA_DIST += src/metrics/definitions.h src/metrics/metrics.h src/metrics/query.h
